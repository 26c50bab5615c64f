package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set for a release with -ldflags "-X main.version=v1.2.3".
var version string

type versionInfo struct {
	Version   string `json:"version"`
	GoVersion string `json:"goVersion"`
	Platform  string `json:"platform"`
}

func buildVersion() versionInfo {
	var stamped string
	if build, ok := debug.ReadBuildInfo(); ok {
		stamped = build.Main.Version
	}
	return versionInfo{cmp.Or(version, stamped, "(devel)"), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
}

func (v versionInfo) Text(bool) string {
	return fmt.Sprintf("virt-rebalancer %s %s %s\n", v.Version, v.GoVersion, v.Platform)
}

func newVersion(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  virt-rebalancer version\n  virt-rebalancer version -o json",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return con.print(buildVersion()) },
	}
	con.addOutputFlag(cmd)
	return cmd
}
