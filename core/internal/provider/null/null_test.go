package null_test

import (
	"testing"

	"pmr/core/internal/conformance"
	"pmr/core/internal/provider/null"
)

func TestConformance(t *testing.T) {
	conformance.Run(t, conformance.Subject{New: null.New, Reach: conformance.Nobody})
}
