package bridge

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"pmr/core/profile"
	"pmr/core/report"
)

// ReadReport reads and checks the profile in an open file, and returns it for DescribeReport.
func ReadReport(file int) (string, error) {
	copied, err := duplicate(file)
	if err != nil {
		return "", err
	}
	defer func() { _ = copied.Close() }()
	return asText(report.Read(copied))
}

// ReadRecords is ReadReport for a folder of records. Its name is in base64, as a systemText's is.
func ReadRecords(folder string) (string, error) {
	name, err := base64.StdEncoding.DecodeString(folder)
	if err != nil {
		return "", err
	}
	return asText(profile.FromFolder(string(name)))
}

func asText(p *report.Profile, err error) (string, error) {
	if err != nil {
		return "", errors.New(forPython(err.Error()))
	}
	var text strings.Builder
	err = p.Write(&text)
	return text.String(), err
}

// DescribeReport returns a profile in one of the forms of package report. Keeping no profile here
// spares Python a handle.
func DescribeReport(profile, form string, top int) (string, error) {
	p, err := report.Read(strings.NewReader(profile))
	if err != nil {
		return "", err
	}
	if top < 0 {
		top = report.DefaultTop
	}
	switch form {
	case "summary":
		text, err := json.Marshal(p.Summarize())
		return string(text), err
	case "verdict":
		return forPython(p.Verdict()), nil
	case "text":
		return forPython(p.Text(top)), nil
	case "page":
		return forPython(p.Page(top)), nil
	case "fragment":
		return forPython(p.Fragment(top)), nil
	}
	return "", fmt.Errorf("a report has no form %q", form)
}

// forPython mends a text for gopy, which passes it as a C string in UTF-8.
func forPython(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}
