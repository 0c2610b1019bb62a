package element

import "testing"

func TestWhichElementsMatch(t *testing.T) {
	plain, float, integer := Identify(Bytes, 1, 0), Identify(Float64, 8, 0), Identify(Int64, 8, 0)
	eight, sixteen := Identify(Bytes, 8, 0), Identify(Bytes, 16, 0)
	seconds, nanoseconds := Identify(Bytes, 8, 1), Identify(Bytes, 8, 2)
	for _, c := range []struct {
		a, b Identity
		want bool
	}{
		{plain, plain, true}, {plain, float, true}, {plain, sixteen, true}, {plain, seconds, true},
		{float, float, true}, {float, integer, false},
		{eight, float, true}, {sixteen, float, false}, {eight, sixteen, false},
		{seconds, seconds, true}, {seconds, eight, true}, {seconds, sixteen, false},
		{seconds, nanoseconds, false}, {seconds, integer, false},
	} {
		if c.a.Matches(c.b) != c.want || c.b.Matches(c.a) != c.want {
			t.Errorf("%v and %v: wanted %v", c.a, c.b, c.want)
		}
	}
}
