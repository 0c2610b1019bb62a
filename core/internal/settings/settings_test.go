package settings

import (
	"slices"
	"strings"
	"testing"

	"pmr/core/internal/fault"
)

func TestLoad(t *testing.T) {
	defaults := Settings{Provider: "auto", Direct: true, CMA: true, SIMD: true}
	for _, test := range []struct {
		environ []string
		want    Settings
	}{
		{nil, defaults},
		{[]string{"PMR_PROVIDER=", "PMR_DIRECT= ", "PMR_RANK=3", "PMR_CMD=x", "no equals sign"}, defaults},
		{[]string{"PMR_DIRECT=1", "PMR_DIRECT=0"}, defaults},
		{
			[]string{"PMR_PROVIDER= SHM\r", "PMR_DIRECT=0", "PMR_CMA=0", "PMR_SIMD=Portable", "PMR_DEBUG=1"},
			Settings{Provider: "shm", Debug: true},
		},
	} {
		if got, err := Load(test.environ); got != test.want || err != nil {
			t.Errorf("Load(%q) = %+v, %v; want %+v", test.environ, got, err, test.want)
		}
	}
}

func TestUnknownValueNamesTheAcceptedOnes(t *testing.T) {
	for _, declared := range Declarations {
		_, err := Load([]string{declared.Name + "=maybe"})
		if fault.Of(err) != fault.Setting {
			t.Fatalf("%s: got %v", declared.Name, err)
		}
		for _, word := range append([]string{declared.Name, "maybe"}, declared.Values...) {
			if !strings.Contains(err.Error(), word) {
				t.Errorf("%q lacks %q", err, word)
			}
		}
	}
}

func TestTyposAreErrors(t *testing.T) {
	for typo, meant := range map[string]string{
		"PMR_PROVIDERS": "PMR_PROVIDER", "PMR_PORVIDR": "PMR_PROVIDER", "PMR_DRIECT": "PMR_DIRECT",
		"PMR_CAM": "PMR_CMA", "PMR_CMAA": "PMR_CMA", "PMR_SMID": "PMR_SIMD", "PMR_debug": "PMR_DEBUG",
		"PMR_DEBIG": "PMR_DEBUG", "PMR__DEBUG": "PMR_DEBUG",
	} {
		_, err := Load([]string{typo + "=1"})
		if fault.Of(err) != fault.Setting || !strings.Contains(err.Error(), "did you mean "+meant) {
			t.Errorf("%s: got %v, want a suggestion of %s", typo, err, meant)
		}
	}
}

func TestOtherNamesAreIgnored(t *testing.T) {
	names := []string{"PMR_", "PMR_CMD", "PMR_DEBUG_DIR", "PMR_DIR", "PMR_HOME", "PMR_PREFIX", "PMR_RANKS", "PMR_SIZES"}
	environ := []string{"PMR_SIZE=2", "PMR_CMA=0", "HOME=/"}
	for _, name := range names {
		environ = append(environ, name+"=x")
	}
	if _, err := Load(environ); err != nil {
		t.Error(err)
	}
	if got := Ignored(environ); !slices.Equal(got, names) {
		t.Errorf("got %q, want %q", got, names)
	}
}
