package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/program"
)

// The release that the tests make. Nothing is pushed.
const (
	releaseVersion  = "9.8.7-rc.1"
	releaseRegistry = "registry.example:5000/team"
	releaseImage    = releaseRegistry + "/virt-rebalancer:" + releaseVersion
)

// releaseScript returns a script of hack/ that writes to dist. The env overrides the tests' release.
func releaseScript(t *testing.T, name, dist string, env ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "../hack/"+name)
	cmd.Env = append(os.Environ(), "VERSION=v"+releaseVersion, "REGISTRY="+releaseRegistry, "DIST="+dist, "REGISTRY_USERNAME=", "REGISTRY_PASSWORD=")
	cmd.Env = append(cmd.Env, env...)
	return cmd
}

// packageChart returns the path of the chart's archive.
func packageChart(t *testing.T) string {
	t.Helper()
	program.Require(t, "helm")
	dist := t.TempDir()
	outputOf(t, releaseScript(t, "chart.sh", dist))
	return filepath.Join(dist, "virt-rebalancer-"+releaseVersion+".tgz")
}

func TestReleaseChartNamesItsImage(t *testing.T) {
	t.Parallel()
	d, chart := newDesk(t, nil), packageChart(t)
	var metadata struct{ Version, AppVersion string }
	must(t, yaml.Unmarshal([]byte(d.do("helm", "show", "chart", chart)), &metadata))
	if metadata.Version != releaseVersion || metadata.AppVersion != releaseVersion {
		t.Errorf("want both versions to be %s, got %+v", releaseVersion, metadata)
	}
	for _, values := range []string{"kind=Deployment", "kind=CronJob"} {
		got := d.do("helm", "template", release, chart, "--namespace", release, "--set", values)
		want, err := d.render(values + ",image.repository=" + releaseRegistry + "/virt-rebalancer,image.tag=" + releaseVersion)
		must(t, err)
		if diff := cmp.Diff(want, got); diff != "" || !strings.Contains(got, releaseImage) {
			t.Errorf("%s: want the checkout's chart with the image %s (-checkout +release):\n%s", values, releaseImage, diff)
		}
	}
	if values := d.do("helm", "show", "values", chart); !regexp.MustCompile(`(?m)^image:\n  repository: .*\n  # `).MatchString(values) {
		t.Errorf("want the comment on image.repository dropped, and the others kept:\n%s", values)
	}
}

func TestReleaseScriptsTakeGoodInput(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ script, name, value string }{
		{"version.sh", "VERSION", "v0.10.0"},
		{"version.sh", "VERSION", "v1.2.3-4-g0a1b2c3"},
		{"version.sh", "VERSION", "v0.0.0-g0123456"},
		{"registry.sh", "REGISTRY", "registry.example"},
		{"registry.sh", "REGISTRY", "localhost/a/b"},
		{"registry.sh", "REGISTRY", "127.0.0.1:5000/my-team"},
	} {
		if got := outputOf(t, releaseScript(t, c.script, "", c.name+"="+c.value)); got != c.value {
			t.Errorf("%s: want %s, got %s", c.script, c.value, got)
		}
	}
}

func TestReleaseScriptsRefuseBadInput(t *testing.T) {
	t.Parallel()
	const badVersion, badRegistry = "is not of the form v1.2.3", "must be HOST[:PORT][/PATH]"
	publishers := []string{"chart.sh", "image.sh", "push.sh", "github-release.sh"}
	for _, c := range []struct {
		scripts []string
		env     []string
		cause   string
	}{
		{append([]string{"dist.sh"}, publishers...), []string{"VERSION=v1.2"}, badVersion},
		{[]string{"version.sh"}, []string{"VERSION=1.2.3"}, badVersion},
		{[]string{"version.sh"}, []string{"VERSION=v1.02.3"}, badVersion},
		{[]string{"version.sh"}, []string{"VERSION=v1.2.3-rc.01"}, badVersion},
		{[]string{"version.sh"}, []string{"VERSION=v1.2.3+build"}, badVersion},
		{[]string{"version.sh"}, []string{"VERSION=v1.2.3-$(true)"}, badVersion},
		{[]string{"version.sh"}, []string{"VERSION=v1.2.3\nv1.2.4"}, badVersion},
		{publishers, []string{"REGISTRY="}, "REGISTRY is not set"},
		{[]string{"registry.sh"}, []string{"REGISTRY=team"}, badRegistry},
		{[]string{"registry.sh"}, []string{"REGISTRY=https://registry.example"}, badRegistry},
		{[]string{"registry.sh"}, []string{"REGISTRY=registry.example/Team"}, badRegistry},
		{[]string{"registry.sh"}, []string{"REGISTRY=registry.example/team/"}, badRegistry},
		{[]string{"push.sh"}, nil, "REGISTRY_USERNAME is not set"},
		{[]string{"push.sh"}, []string{"REGISTRY_USERNAME=u"}, "REGISTRY_PASSWORD is not set"},
		{[]string{"push.sh"}, []string{"REGISTRY_USERNAME=u", "REGISTRY_PASSWORD=p"}, "run hack/chart.sh"},
	} {
		for _, script := range c.scripts {
			dist := t.TempDir()
			output, err := releaseScript(t, script, dist, c.env...).CombinedOutput()
			if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 2 || !strings.Contains(string(output), c.cause) {
				t.Errorf("%s with %q: want exit code 2 and %q, got %v:\n%s", script, c.env, c.cause, err, output)
			}
			if written, err := os.ReadDir(dist); err != nil || len(written) > 0 {
				t.Errorf("%s with %q wrote %v (%v)", script, c.env, written, err)
			}
		}
	}
}

// actionlint checks the rest. It does not count a tag's name as untrusted.
func TestReleaseWorkflowRunsOnlyScripts(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile("../.github/workflows/release.yaml")
	must(t, err)
	var workflow struct {
		Jobs map[string]struct {
			Steps []struct {
				Run  string
				With struct {
					GoVersion string `json:"go-version"`
				}
			}
		}
	}
	must(t, yaml.Unmarshal(data, &workflow))
	var scripts int
	for name, job := range workflow.Jobs {
		for _, step := range job.Steps {
			if got := step.With.GoVersion; got != "" && got != goRelease(t) {
				t.Errorf("%s sets up Go %s, but go.mod asks for %s", name, got, goRelease(t))
			}
			if step.Run == "" {
				continue
			}
			scripts++
			if _, err := exec.LookPath("../" + step.Run); err != nil {
				t.Errorf("%s: want just a script's path, with its input in env: %v", name, err)
			}
		}
	}
	if scripts == 0 {
		t.Error("no script was found")
	}
}
