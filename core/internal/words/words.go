// Package words turns numbers and a program's names into text for people.
package words

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// Plain spells out whatever a terminal would obey, or would reorder a line for.
func Plain(text string) string { return spell(text, "") }

// PlainLines is Plain for a message that has a layout of its own.
func PlainLines(text string) string { return spell(text, "\n\t") }

func spell(text, spared string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) || strings.ContainsRune(spared, r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// Shorten cuts the middle out of a text of more than most characters.
func Shorten(text string, most int) string {
	runes := []rune(text)
	if len(runes) <= most {
		return text
	}
	kept := (most - 3) / 2
	return string(runes[:kept]) + "..." + string(runes[len(runes)-kept:])
}

// Figure gives three significant digits, or more for a whole number.
func Figure(value float64) string {
	decimals := 0
	for limit := 99.95; value < limit && decimals < 2; limit /= 10 {
		decimals++
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

// Time gives seconds in the unit that suits them.
func Time(seconds float64) string {
	switch {
	case seconds <= 0:
		return "0"
	case seconds < 999.5e-9:
		return fmt.Sprintf("%.0f ns", seconds*1e9)
	case seconds < 999.5e-6:
		return Figure(seconds*1e6) + " µs"
	case seconds < 999.5e-3:
		return Figure(seconds*1e3) + " ms"
	case seconds < 2*3600:
		return Figure(seconds) + " s"
	}
	return Figure(seconds/3600) + " h"
}

// Bytes gives a size in the binary unit that suits it, such as "1.50 MiB", or "8 MiB" if that is exact.
func Bytes(bytes uint64) string {
	if bytes < 1024 {
		return fmt.Sprint(bytes, " B")
	}
	value, prefixes := float64(bytes)/1024, "KMGTPE"
	for value >= 1023.5 {
		value, prefixes = value/1024, prefixes[1:]
	}
	if value == math.Trunc(value) {
		return fmt.Sprintf("%.0f %ciB", value, prefixes[0])
	}
	return fmt.Sprintf("%s %ciB", Figure(value), prefixes[0])
}

// Count groups the digits in threes.
func Count(count uint64) string {
	digits := strconv.FormatUint(count, 10)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Percent gives a share of 1 with one decimal.
func Percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// Counted gives "1 rank" or "2 ranks".
func Counted[N int | uint64](count N, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return Count(uint64(count)) + " " + noun
}

// Ranks names ranks that are in order, as in "rank 3" or "ranks 0, 4-7 and 9". It cuts a long list short.
func Ranks(ranks []int) string {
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
		parts = append(parts, Count(uint64(len(ranks)))+" more")
	}
	return "ranks " + List(parts)
}

// List gives "a", "a and b" or "a, b and c".
func List(items []string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}
