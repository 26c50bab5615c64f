package main

import "github.com/spf13/cobra"

func newCompletion(con *console) *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish|powershell",
		Short: "Print a shell's completion script",
		Example: `  # For this bash session
  source <(virt-rebalancer completion bash)

  # For good, in zsh and in fish
  virt-rebalancer completion zsh > "${fpath[1]}/_virt-rebalancer"
  virt-rebalancer completion fish > ~/.config/fish/completions/virt-rebalancer.fish`,
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch root := cmd.Root(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(con.out, true)
			case "zsh":
				return root.GenZshCompletion(con.out)
			case "fish":
				return root.GenFishCompletion(con.out, true)
			default:
				return root.GenPowerShellCompletionWithDesc(con.out)
			}
		},
	}
}

// completeWith makes the shell offer the values of a flag.
func completeWith(cmd *cobra.Command, flag string, values ...string) {
	if err := cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)); err != nil {
		panic(err) // only a misspelt flag gets here
	}
}
