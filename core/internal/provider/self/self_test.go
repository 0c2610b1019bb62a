package self_test

import (
	"testing"

	"pmr/core/internal/conformance"
	"pmr/core/internal/provider/self"
)

func TestConformance(t *testing.T) {
	conformance.Run(t, conformance.Subject{New: self.New, Reach: conformance.Itself})
}
