// Package layers has only a test, which holds the module's imports to one direction.
package layers

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

// order lists the packages from the top. Each may import only those on later lines. A name
// that starts with / lies under core/internal, and one that starts with + under core/launch/internal.
const order = `
cbind/gocore python/bridge core/cmd/pmr
core core/bench core/launch/mpir core/watch
core/launch
+agent +starter core/launch/hosts core/profile core/trace
+host +link +slurm core/report
+round +output +queue
+message
core/records
/conformance /rma /mailbox
/transfer
/relay /contexts /cart /exact /agreement /heap
/direct
/provider/shm /provider/self /provider/null /provider/verbs /provider/ofi /provider/tcp /provider/mpi
/provider /roster /boot/rendezvous
/boot /control /live
/boot/pmi1 /boot/pmix /boot/hostmpi /boot/neighbours /boot/table /boot/wire /control/gate
/collective /reduce /layout
/ring /traffic /settings /topology
/proc /symbols /offheap /headroom /leafcall /element /fault /fifo /textfile /words /hostname
`

const root = "../../.."

func TestImportsPointDown(t *testing.T) {
	depths := map[string]int{}
	for depth, line := range strings.Split(order, "\n") {
		for name := range strings.FieldsSeq(line) {
			if rest, found := strings.CutPrefix(name, "+"); found {
				name = "core/launch/internal/" + rest
			} else if strings.HasPrefix(name, "/") {
				name = "core/internal" + name
			}
			depths[name] = depth
		}
	}
	imports := readImports(t)
	for name := range depths {
		if imports[name] == nil {
			t.Errorf("%s is no package; take it out of the order", name)
		}
	}
	for name, used := range imports {
		depth, listed := depths[name]
		if !listed {
			t.Errorf("%s has no layer; add it to the order", name)
		}
		for other, file := range used {
			if below, listed := depths[other]; listed && below <= depth {
				t.Errorf("%s imports %s, which is not in a lower layer", file, other)
			}
		}
	}
}

// readImports gives, for each package, those of the module that it imports, each with a file that does.
// It reads the files of every build tag and architecture, but no tests.
func readImports(t *testing.T) map[string]map[string]string {
	imports := map[string]map[string]string{}
	visit := func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			if _, err := os.Stat(filepath.Join(root, file, "go.mod")); err == nil { // another module
				return fs.SkipDir
			}
			return nil
		}
		if !strings.HasSuffix(file, ".go") || strings.HasSuffix(file, "_test.go") {
			return nil
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, file), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		name := path.Dir(file)
		if imports[name] == nil {
			imports[name] = map[string]string{}
		}
		for _, spec := range parsed.Imports {
			if other, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "pmr/"); ours {
				imports[name][other] = file
			}
		}
		return nil
	}
	for _, top := range []string{"cbind", "core", "python/bridge"} {
		if err := fs.WalkDir(os.DirFS(root), top, visit); err != nil {
			t.Fatal(err)
		}
	}
	return imports
}
