package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/kballard/go-shellquote"

	"pmr/core/launch"
	"pmr/core/launch/hosts"
)

// describe is the output of --dry-run.
func describe(plan hosts.Plan, order hosts.Order, options launch.Options) string {
	var text strings.Builder
	fmt.Fprintf(&text, "hosts:  %s\n", plan.Source)
	fmt.Fprintf(&text, "ranks:  %d, by %s\n", plan.Ranks, order)
	fmt.Fprintf(&text, "agents: %s\n", describeAgents(options))
	if len(options.Export) > 0 {
		fmt.Fprintf(&text, "export: %s\n", strings.Join(options.Export, " "))
	}
	if len(options.Debug) > 0 {
		fmt.Fprintf(&text, "debug:  %s\n", compact(options.Debug))
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprint(table, "\nHOST\tCOUNT\tRANKS\n")
	for _, share := range plan.Shares {
		note := ""
		if share.Local {
			note = "  (this host)"
		}
		_, _ = fmt.Fprintf(table, "%s\t%d\t%s%s\n", share.Host, len(share.Ranks), compact(share.Ranks), note)
	}
	_ = table.Flush()
	return text.String()
}

func describeAgents(options launch.Options) string {
	starter := "ssh"
	switch {
	case options.Hosts == nil:
		return "none"
	case options.Slurm:
		starter = "srun"
	case options.SSHCommand != nil:
		starter = shellquote.Join(options.SSHCommand...)
	}
	return fmt.Sprintf("%s starts %s on each other host, within %v", starter, cmp.Or(options.RemotePmr, "pmr"), options.StartTimeout)
}

// compact writes ascending ranks as runs: 0-3 for consecutive ones, and 1-13:4 for every fourth.
func compact(ranks []int) string {
	var runs []string
	for len(ranks) > 0 {
		length := min(2, len(ranks))
		step := ranks[length-1] - ranks[0]
		for length < len(ranks) && ranks[length]-ranks[length-1] == step {
			length++
		}
		switch {
		case step == 1:
			runs = append(runs, fmt.Sprintf("%d-%d", ranks[0], ranks[length-1]))
		case length > 3:
			runs = append(runs, fmt.Sprintf("%d-%d:%d", ranks[0], ranks[length-1], step))
		default:
			runs, length = append(runs, strconv.Itoa(ranks[0])), 1
		}
		ranks = ranks[length:]
	}
	return strings.Join(runs, ",")
}
