package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	helpWidth       = 100
	groupAnnotation = "group"
)

// flagGroup is a heading in help.
type flagGroup string

const (
	ownFlags        flagGroup = "Flags"
	prometheusGroup flagGroup = "Prometheus flags"
	clusterGroup    flagGroup = "Cluster flags, as in kubectl"
)

// add puts flags on a command, to be listed under the heading.
func (g flagGroup) add(cmd *cobra.Command, flags *pflag.FlagSet) {
	flags.VisitAll(func(f *pflag.Flag) { f.Annotations = map[string][]string{groupAnnotation: {string(g)}} })
	cmd.Flags().AddFlagSet(flags)
}

func groupOf(f *pflag.Flag) flagGroup {
	if group := f.Annotations[groupAnnotation]; len(group) > 0 {
		return flagGroup(group[0])
	}
	return ownFlags
}

// printUsage differs from cobra's in that a command's own flags do not drown among kubectl's.
func printUsage(cmd *cobra.Command) error {
	var text strings.Builder
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(&text, "Usage:\n  %s COMMAND [flags]\n\nCommands:\n", cmd.CommandPath())
	} else {
		fmt.Fprintf(&text, "Usage:\n  %s\n", cmd.UseLine())
	}
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			fmt.Fprintf(&text, "  %-*s %s\n", sub.NamePadding(), sub.Name(), sub.Short)
		}
	}
	if cmd.HasExample() {
		fmt.Fprintf(&text, "\nExamples:\n%s\n", cmd.Example)
	}
	cmd.Flags().AddFlagSet(cmd.InheritedFlags())
	for _, group := range []flagGroup{ownFlags, prometheusGroup, clusterGroup} {
		var flags pflag.FlagSet
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if groupOf(f) == group {
				flags.AddFlag(f)
			}
		})
		if flags.HasAvailableFlags() {
			fmt.Fprintf(&text, "\n%s:\n%s", group, flags.FlagUsagesWrapped(helpWidth))
		}
	}
	_, err := fmt.Fprint(cmd.OutOrStderr(), text.String())
	return err
}
