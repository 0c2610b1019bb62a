package report

import (
	_ "embed"
	"html/template"
	"strings"
	"sync"
)

//go:embed page.html
var pageSource string

// Parsed at first use, since every command and every agent links this package.
var templates = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse(pageSource)) })

// Page is the report as one HTML file that needs no other, and no script. For top, see Text.
func (p *Profile) Page(top int) string { return p.view(top).html("page") }

// Fragment is the page's content for a notebook to embed. It has no script and no id, its style
// reaches nothing outside it, and it takes the colour of its text from the notebook.
func (p *Profile) Fragment(top int) string { return p.view(top).html("fragment") }

func (v *view) html(templateName string) string {
	content := struct {
		Title, Overview, Verdict string
		Unbalanced               bool
		Warnings                 []string
		Charts                   []*chart
		Tables                   []table
	}{v.title(), v.overview(), v.verdict(), len(v.SlowRanks) > 0, v.warnings(), []*chart{v.timeChart(), v.heatMap()}, v.tables()}
	var out strings.Builder
	if err := templates().ExecuteTemplate(&out, templateName, content); err != nil {
		panic(err) // only a fault in page.html can cause this, whatever the profile
	}
	return out.String()
}
