package main

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/virt-rebalancer/virt-rebalancer/internal/telemetry"
)

var updateReference = flag.Bool("update-reference", false, "rewrite the generated reference pages")

func TestReferencePagesAreCurrent(t *testing.T) {
	for title, body := range map[string]string{"Commands": commandsPage(t), "Reasons": reasonsPage(t), "Metrics": metricsPage(t)} {
		path := "../../docs/" + strings.ToLower(title) + ".md"
		want := "# " + title + "\n\n<!-- Written by `make docs`. -->\n" + body
		if *updateReference {
			if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		got, err := os.ReadFile(path)
		if diff := cmp.Diff(want, string(got)); err != nil || diff != "" {
			t.Errorf("%s is out of date; run make docs (%v):\n%s", path, err, diff)
		}
	}
}

// commandsPage lists the flags that many commands share once, at the end.
func commandsPage(t *testing.T) string {
	var page strings.Builder
	shared := map[flagGroup]*pflag.FlagSet{prometheusGroup: {}, clusterGroup: {}}
	takenBy := map[flagGroup][]string{}
	var describe func(*cobra.Command)
	describe = func(cmd *cobra.Command) {
		if !cmd.HasExample() && !cmd.HasSubCommands() {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		var own pflag.FlagSet
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			group := groupOf(f)
			if set := shared[group]; set == nil {
				own.AddFlag(f)
			} else if set.Lookup(f.Name) == nil {
				set.AddFlag(f)
			}
			takenBy[group] = append(takenBy[group], "`"+strings.TrimPrefix(cmd.CommandPath(), "virt-rebalancer ")+"`")
		})
		fmt.Fprintf(&page, "\n## %s\n\n%s.\n\n```text\n", cmd.CommandPath(), cmd.Short)
		parts := slices.DeleteFunc([]string{cmd.UseLine(), cmd.Long, cmd.Example, own.FlagUsagesWrapped(helpWidth)}, func(s string) bool { return s == "" })
		fmt.Fprintf(&page, "%s\n```\n", strings.TrimRight(strings.Join(parts, "\n\n"), "\n"))
		for _, sub := range cmd.Commands() {
			describe(sub)
		}
	}
	describe(newRoot(newConsole(streams{strings.NewReader(""), io.Discard, io.Discard})))
	for _, group := range []flagGroup{prometheusGroup, clusterGroup} {
		fmt.Fprintf(&page, "\n## %s\n\nThese commands take them: %s.\n\n```text\n%s```\n",
			group, strings.Join(slices.Compact(takenBy[group]), ", "), shared[group].FlagUsagesWrapped(helpWidth))
	}
	return page.String()
}

func reasonsPage(t *testing.T) string {
	file, err := parser.ParseFile(token.NewFileSet(), "../../internal/move/reason.go", nil, parser.ParseComments)
	if err != nil {
		t.Fatal(err)
	}
	var page strings.Builder
	page.WriteString("\nEach entry of a plan's `blocked` has one of these, and a `detail` with the names and numbers.\n")
	for _, decl := range file.Decls {
		group, ok := decl.(*ast.GenDecl)
		if !ok || group.Tok != token.CONST {
			continue
		}
		fmt.Fprintf(&page, "\n## %s\n\n| Reason | Meaning |\n|---|---|\n", strings.TrimRight(group.Doc.Text(), ".\n"))
		for _, spec := range group.Specs {
			reason := spec.(*ast.ValueSpec)
			if reason.Comment == nil {
				t.Errorf("the reason %s has no comment at the end of its line", reason.Names[0])
			}
			fmt.Fprintf(&page, "| `%s` | %s |\n", reason.Names[0], strings.TrimSpace(reason.Comment.Text()))
		}
	}
	return page.String()
}

// A Desc shows its parts only as text.
var ourMetric = regexp.MustCompile(`fqName: "(virt_rebalancer_\w+)", help: (".*?"), .*variableLabels: \{(.*?)\}`)

func metricsPage(t *testing.T) string {
	descs := make(chan *prometheus.Desc)
	go func() {
		telemetry.New("").Describe(descs)
		close(descs)
	}()
	var rows []string
	for desc := range descs {
		if m := ourMetric.FindStringSubmatch(desc.String()); m != nil {
			help, err := strconv.Unquote(m[2])
			if err != nil {
				t.Error(err)
			}
			rows = append(rows, fmt.Sprintf("| `%s` | %s | %s |\n", m[1], strings.ReplaceAll(m[3], ",", ", "), help))
		}
	}
	if slices.Sort(rows); len(rows) == 0 {
		t.Error("found no metric")
	}
	return "\nThe controller serves these on `/metrics`, beside those of Go and the process.\n\n| Metric | Labels | Meaning |\n|---|---|---|\n" + strings.Join(rows, "")
}
