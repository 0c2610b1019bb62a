package report

import (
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
