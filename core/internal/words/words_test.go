package words

import "testing"

func TestWords(t *testing.T) {
	for got, want := range map[string]string{
		Time(999.6e-6): "1.00 ms", Time(99.96e-3): "100 ms", Time(9.996): "10.0 s", Time(9000): "2.50 h",
		Bytes(1023): "1023 B", Bytes(1<<20 - 1): "1.00 MiB", Bytes(8 << 20): "8 MiB", Bytes(1<<64 - 1): "16 EiB", Count(1234567): "1,234,567",
		Ranks([]int{0, 1, 2}):                           "ranks 0-2",
		Ranks([]int{0, 1, 4, 5, 6, 9}):                  "ranks 0, 1, 4-6 and 9",
		Ranks([]int{0, 2, 4, 6, 8, 10, 12, 14, 16, 18}): "ranks 0, 2, 4, 6, 8, 10, 12, 14 and 2 more",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
