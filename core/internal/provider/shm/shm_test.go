package shm_test

import (
	"testing"

	"pmr/core/internal/conformance"
	"pmr/core/internal/provider"
	"pmr/core/internal/provider/shm"
)

func subject(crossMemory bool) conformance.Subject {
	return conformance.Subject{New: func(host provider.Host) provider.Provider { return shm.New(host, crossMemory) }}
}

func TestConformance(t *testing.T) { conformance.Run(t, subject(true)) }

func TestConformanceWithoutCrossMemoryAttach(t *testing.T) { conformance.Run(t, subject(false)) }
