package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
)

// wanted is what `pmr config` was asked for.
type wanted struct{ cflags, libs, compat, shmem, fortran, mpi, prefix, cmakeDir bool }

func configCommand() *cobra.Command {
	var want wanted
	command := &cobra.Command{
		Use:   "config [flags]",
		Short: "Print the flags and paths for building a program with pmr",
		Long: "Print the flags and paths for building a program with pmr.\n" +
			"Compiler words are quoted for a shell where they need it, so use eval or make if the\n" +
			"prefix has spaces. --prefix and --cmake-dir print one path as it is.",
		Example: "  cc solver.c $(pmr config --cflags --libs)\n  gfortran $(pmr config --fortran) solver.f90 $(pmr config --libs)\n" +
			"  mpicc written_for_pMR.c $(pmr config --cflags --compat --libs)\n  cc openshmem.c $(pmr config --shmem)",
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := want.check(); err != nil {
				return err
			}
			prefix, err := findPrefix()
			if err != nil {
				return failed(err)
			}
			text, err := want.text(prefix)
			if err == nil {
				_, err = fmt.Println(text)
			}
			return failed(err)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.BoolVar(&want.cflags, "cflags", false, "compiler flags for C and C++")
	flags.BoolVar(&want.libs, "libs", false, "linker flags, with the run path")
	flags.BoolVar(&want.compat, "compat", false, "the extra compiler flags for programs written for pMR")
	flags.BoolVar(&want.shmem, "shmem", false, "all flags for an OpenSHMEM program; with --cflags or --libs, only those")
	flags.BoolVar(&want.fortran, "fortran", false, "the Fortran module's source files, in compile order")
	flags.BoolVar(&want.mpi, "mpi", false, "with --fortran, add the module pmr_mpi")
	flags.BoolVar(&want.prefix, "prefix", false, "the folder that pmr is installed in")
	flags.BoolVar(&want.cmakeDir, "cmake-dir", false, "the folder for CMake's pmr_DIR")
	return command
}

func (w wanted) check() error {
	words := w.cflags || w.libs || w.compat || w.shmem || w.fortran
	switch {
	case !words && !w.prefix && !w.cmakeDir:
		return errors.New("ask for --cflags, --libs, --compat, --shmem, --fortran, --prefix or --cmake-dir")
	case w.prefix && w.cmakeDir, words && (w.prefix || w.cmakeDir):
		return errors.New("--prefix and --cmake-dir each print one path, so give them alone")
	}
	return nil
}

func (w wanted) text(prefix string) (string, error) {
	lib := filepath.Join(prefix, "lib")
	switch {
	case w.prefix:
		return prefix, nil
	case w.cmakeDir:
		return filepath.Join(lib, "cmake", "pmr"), nil
	}
	if w.shmem && !w.cflags && !w.libs {
		w.cflags, w.libs = true, true
	}
	var words []string
	if w.cflags {
		if w.shmem {
			words = append(words, "-I"+filepath.Join(prefix, "include", "pmr-shmem"))
		}
		words = append(words, "-I"+filepath.Join(prefix, "include"))
	}
	if w.compat {
		words = append(words, "-DPMR_COMPAT")
	}
	if w.fortran {
		sources := filepath.Join(prefix, "share", "pmr", "fortran")
		words = append(words, filepath.Join(sources, "pmr.f90"))
		if w.mpi {
			words = append(words, filepath.Join(sources, "pmr_mpi.f90"))
		}
	}
	if w.libs {
		runPath := []string{"-Wl,-rpath," + lib}
		switch {
		case strings.Contains(lib, ":"):
			return "", fmt.Errorf("a run path cannot hold the colon in %q; install pmr in another folder", lib)
		case strings.Contains(lib, ","): // -Wl would split it
			runPath = []string{"-Xlinker", "-rpath", "-Xlinker", lib}
		}
		words = append(append(words, "-L"+lib), runPath...)
		if w.shmem {
			words = append(words, "-lpmr_shmem")
		}
		words = append(words, "-lpmr")
	}
	return shellquote.Join(words...), nil
}

// findPrefix returns the folder above this command's own, with links followed.
func findPrefix() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	prefix := filepath.Dir(filepath.Dir(self))
	if _, err := os.Stat(filepath.Join(prefix, "include", "pmr.h")); err != nil {
		return "", fmt.Errorf("%s is not inside an installation of pmr: %w; link to the command instead of copying it", self, err)
	}
	return prefix, nil
}
