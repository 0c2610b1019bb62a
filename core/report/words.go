package report

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// plain spells out whatever a terminal would obey, or would reorder a line for.
func plain(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// shorten cuts the middle out of a text of more than most characters.
func shorten(text string, most int) string {
	runes := []rune(text)
	if len(runes) <= most {
		return text
	}
	kept := (most - 3) / 2
	return string(runes[:kept]) + "..." + string(runes[len(runes)-kept:])
}

// figure gives three significant digits, or more for a whole number.
func figure(value float64) string {
	decimals := 0
	for limit := 99.95; value < limit && decimals < 2; limit /= 10 {
		decimals++
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

func timeText(seconds float64) string {
	switch {
	case seconds <= 0:
		return "0"
	case seconds < 999.5e-9:
		return fmt.Sprintf("%.0f ns", seconds*1e9)
	case seconds < 999.5e-6:
		return figure(seconds*1e6) + " µs"
	case seconds < 999.5e-3:
		return figure(seconds*1e3) + " ms"
	case seconds < 2*3600:
		return figure(seconds) + " s"
	}
	return figure(seconds/3600) + " h"
}

// BytesText gives a size in the binary unit that suits it, such as "1.50 MiB".
func BytesText(bytes uint64) string {
	if bytes < 1024 {
		return fmt.Sprint(bytes, " B")
	}
	value, prefixes := float64(bytes)/1024, "KMGTPE"
	for value >= 1023.5 {
		value, prefixes = value/1024, prefixes[1:]
	}
	return figure(value) + " " + prefixes[:1] + "iB"
}

func countText(count uint64) string {
	digits := strconv.FormatUint(count, 10)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

func percentText(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// Counted gives "1 rank" or "2 ranks".
func Counted[N int | uint64](count N, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return countText(uint64(count)) + " " + noun
}

// RanksText names ranks that are in order, as in "rank 3" or "ranks 0, 4-7 and 9". It cuts a long list short.
func RanksText(ranks []int) string {
	const mostParts = 8
	if len(ranks) == 1 {
		return fmt.Sprint("rank ", ranks[0])
	}
	var parts []string
	for len(ranks) > 0 && len(parts) < mostParts {
		run := 1
		for run < len(ranks) && ranks[run] == ranks[0]+run {
			run++
		}
		if run < 3 {
			parts, ranks = append(parts, strconv.Itoa(ranks[0])), ranks[1:]
		} else {
			parts, ranks = append(parts, fmt.Sprintf("%d-%d", ranks[0], ranks[run-1])), ranks[run:]
		}
	}
	if len(ranks) > 0 {
		parts = append(parts, countText(uint64(len(ranks)))+" more")
	}
	if last := len(parts) - 1; last > 0 {
		return "ranks " + strings.Join(parts[:last], ", ") + " and " + parts[last]
	}
	return "ranks " + strings.Join(parts, "")
}
