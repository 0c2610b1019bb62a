package topology

import (
	"strings"
	"testing"
)

func TestOnlyAbsentPortsAreDoubted(t *testing.T) {
	site := Site{Host: "a", Switches: map[string]string{"enp1s0": "x", "mlx5_0": "x", "mlx5_1/2": "y"}}
	if doubt := site.Doubt([]string{"enP1s0", "mlx5_0:1", "mlx5_1:2"}); doubt != "" {
		t.Error(doubt)
	}
	if doubt := site.Doubt([]string{"enP1s0", "mlx5_1:1"}); !strings.Contains(doubt, "lists mlx5_0, mlx5_1/2 for a,") {
		t.Errorf("got %q", doubt)
	}
}
