package host

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"pmr/core/internal/settings"
	"pmr/core/launch/internal/message"
)

// FindProgram resolves a name as a shell with that environment would.
func FindProgram(name string, environ []string) (string, *message.Failure) {
	if !strings.Contains(name, "/") {
		return searchPath(name, settings.Lookup(environ, "PATH"))
	}
	switch _, err := exec.LookPath(name); {
	case err == nil:
		return name, nil
	case errors.Is(err, fs.ErrNotExist):
		return "", message.Fail(message.StatusNotFound, "cannot run %q: no such file", name)
	case errors.Is(err, fs.ErrPermission):
		return "", message.Fail(message.StatusNotExecutable, "cannot run %q: permission denied; make it executable with chmod +x, "+
			"or put its interpreter before it", name)
	default:
		return "", message.Fail(message.StatusNotExecutable, "cannot run %q: %v", name, errors.Unwrap(err))
	}
}

// searchPath is exec.LookPath for a PATH other than this process's.
func searchPath(name, path string) (string, *message.Failure) {
	for _, folder := range filepath.SplitList(path) {
		if found, err := exec.LookPath(filepath.Clean(folder) + "/" + name); err == nil {
			return found, nil
		}
	}
	remedy := ""
	info, err := os.Stat(name)
	switch isHere := err == nil && !info.IsDir(); {
	case isHere && filepath.Ext(name) == ".py":
		remedy = "; for the script here, write python " + name
	case isHere:
		remedy = "; for the file here, write ./" + name
	case strings.Contains(name, "="):
		remedy = "; to set a variable, write -x before it"
	case strings.Contains(name, " "):
		remedy = "; no shell reads the command, so leave out the quotes around it"
	}
	return "", message.Fail(message.StatusNotFound, "cannot run %q: not found in PATH%s", name, remedy)
}
