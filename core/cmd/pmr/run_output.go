package main

import (
	"fmt"
	"os"
	"strings"
)

// checkOutput refuses a FILE that is a slip: the next flag, or one of the job's own files, as the shell completes it.
func checkOutput(flag, path string, command []string) error {
	if strings.HasPrefix(path, "-") {
		return fmt.Errorf("%s: %q looks like a flag; name a file, such as job.json or /dev/stdout", flag, path)
	}
	output, err := os.Stat(path)
	if err != nil || !output.Mode().IsRegular() {
		return nil
	}
	for _, word := range command {
		if used, err := os.Stat(word); err == nil && os.SameFile(output, used) {
			return fmt.Errorf("%s: %q is in the job's command, and would be overwritten; name another file", flag, path)
		}
	}
	return nil
}
