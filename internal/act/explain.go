package act

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/cdk3s/cdk3s/constructs/spec"
	"github.com/cdk3s/cdk3s/internal/contract"
	"github.com/cdk3s/cdk3s/internal/diagnose"
	"github.com/cdk3s/cdk3s/internal/observe"
	"github.com/cdk3s/cdk3s/internal/remote"
	"github.com/cdk3s/cdk3s/internal/tf/tfrun"
)

// cause is one of Terraform's errors, in the command's words.
type cause struct {
	text string
	// silentNode is set where a node did not answer.
	silentNode string
	// isConsequence says that the step only waited behind another that failed.
	isConsequence bool
}

const mostCauses = 5

// explain turns Terraform's errors into the node, the cause, the evidence and what to do. The watch is nil for a plan.
func (p *Project) explain(ctx context.Context, err error, w *watch) error {
	failure, failed := errors.AsType[*tfrun.Failure](err)
	if !failed {
		return err
	}
	var texts, consequences []string
	silent := map[string]string{}
	for _, diagnostic := range failure.Errors {
		switch cause := p.causeOf(ctx, diagnostic, w); {
		case cause.isConsequence:
			consequences = append(consequences, cause.text)
		case cause.silentNode != "":
			silent[cause.silentNode] = cause.text
		case !slices.Contains(texts, cause.text):
			texts = append(texts, cause.text)
		}
	}
	if len(silent) > 0 {
		texts = slices.Insert(texts, min(len(texts), 1), asOneCause(silent))
	}
	if len(texts) == 0 {
		texts = consequences[:1]
	}
	if len(texts) > mostCauses {
		texts = append(texts[:mostCauses], fmt.Sprintf("%d more errors are in the log.", len(texts)-mostCauses))
	}
	then := "Nothing was changed."
	if w != nil {
		then = "Once that is fixed, run this again: it goes on where it stopped."
	}
	return fmt.Errorf("%s\n\n%s Terraform's log is %s", strings.Join(texts, "\n\n"), then, p.terraform.Log)
}

// asOneCause names every silent node, however many there are, and in a fixed order.
func asOneCause(silent map[string]string) string {
	names := slices.Sorted(maps.Keys(silent))
	if len(names) == 1 {
		return silent[names[0]]
	}
	return fmt.Sprintf(
		"%s\n  Nor do %s. Where many are silent, check the network section, ssh.user and the SSH key first",
		silent[names[0]], join(names[1:]),
	)
}

// dialedAddress matches Terraform's own words, for which it has no codes.
var dialedAddress = regexp.MustCompile(`(\d+\.\d+\.\d+\.\d+):\d+`)

func (p *Project) causeOf(ctx context.Context, diagnostic tfrun.Diagnostic, w *watch) cause {
	subject := diagnostic.Address
	switch {
	case diagnostic.IsCondition():
		return cause{text: p.inOwnCommands(diagnostic.Detail)}
	case w != nil && strings.Contains(diagnostic.Summary, "provisioner error"):
		return p.causeOfStep(ctx, diagnostic, cmp.Or(w.transcripts[diagnostic.Address], &remote.Transcript{}))
	case w != nil:
		subject = cmp.Or(w.subjects[subject], subject)
	}
	return cause{text: strings.TrimPrefix(subject+": "+p.inOwnCommands(diagnostic.String()), ": ")}
}

func (p *Project) causeOfStep(ctx context.Context, diagnostic tfrun.Diagnostic, transcript *remote.Transcript) cause {
	host, failure := transcript.Failure()
	hasOwnWords := failure.Text != ""
	if dialed := dialedAddress.FindStringSubmatch(diagnostic.Detail); !hasOwnWords && dialed != nil {
		host = dialed[1]
	}
	c, n := p.nodeBy(host, diagnostic.Address)
	name := cmp.Or(n.Name, host, diagnostic.Address)
	hasOtherKey := strings.Contains(diagnostic.Detail, "knownhosts: key mismatch")
	isSilent := !strings.Contains(diagnostic.Detail, "Process exited")
	switch {
	case hasOwnWords:
	case hasOtherKey && strings.Contains(diagnostic.Detail, "bastion"):
		return cause{text: "The bastion shows another key than ssh.bastion.hostKey, so it was sent nothing. " +
			"That setting must have its ECDSA key, if it has one"}
	case hasOtherKey && c != nil:
		return cause{text: name + ": " + otherHostKey(c, n)}
	case remote.IsRefusal(diagnostic.Detail) && c != nil:
		evidence, remedy := diagnose.RefusedLoginMeans(c, n)
		return cause{text: evidence + "; " + remedy}
	case isSilent && contract.ParseStep(diagnostic.Address).Phase == contract.ATACheck:
		return cause{silentNode: name, text: fmt.Sprintf("%s: it does not answer on SSH (%s), "+
			"and VMs are changed only once it has. If another controller runs, set operations.skip: [%[1]s]. "+
			"If your edit is what repairs it, make that change in Proxmox, and restart the VM there",
			name, diagnostic.Detail)}
	case isSilent:
		return cause{silentNode: name, text: fmt.Sprintf("%s: it does not answer on SSH (%s). "+
			"If it is dead, set operations.skip: [%[1]s], or run: cdk3s replace %[1]s. "+
			"To destroy a cluster whose controllers are all dead, set operations.abandon: true",
			name, diagnostic.Detail)}
	}
	text := name + ": " + p.inOwnCommands(cmp.Or(failure.Text, "its step ended without saying why"))
	text += indented(failure.Evidence)
	isConsequence := failure.Code == contract.OtherNodeFailed
	if c != nil && len(failure.Evidence) == 0 && !isConsequence {
		text += p.journalOf(ctx, c, n)
	}
	return cause{text: text, isConsequence: isConsequence}
}

// journalOf reads the state anew, since the apply may have set host keys.
func (p *Project) journalOf(ctx context.Context, c *observe.Cluster, n spec.Node) string {
	state, err := p.StateIfAtHand(ctx)
	if err != nil {
		return ""
	}
	if journal := lastJournalLines(ctx, state.Remote(c), n); len(journal) > 0 {
		return "\n  The last lines of its journal:" + indented(journal)
	}
	return ""
}

// nodeBy finds a node by its hostname or its address, or without either by the address of its step.
func (p *Project) nodeBy(host, address string) (*observe.Cluster, spec.Node) {
	step := contract.ParseStep(address)
	for _, c := range p.Clusters {
		for _, n := range c.Nodes {
			runsOnIt := address == c.StepOf(n) ||
				step == contract.Step{Prefix: c.Prefix, Phase: contract.Contact, Key: n.Name}
			if n.Hostname == host || n.Address == host || host == "" && runsOnIt {
				return c, n
			}
		}
	}
	return nil, spec.Node{}
}

func (p *Project) inOwnCommands(message string) string {
	for _, c := range p.Clusters {
		message = inOwnCommands(c, message)
	}
	// What is left for Terraform must be run in the stack's folder.
	return strings.ReplaceAll(message, "terraform apply ", p.terraform.Command()+" apply ")
}

// flagAdvice rewords what the stack says to those who have given Terraform a flag, or should.
var flagAdvice = strings.NewReplacer(
	"Leave out that -replace; if", "If", "Leave out that -replace; for", "For", "Leave out -target. ", "",
	"apply once with -replace=", "run once: terraform apply -replace=", contract.RebuildAnyNode, "cdk3s replace",
)

// rerunByApply has the steps that an apply repeats by itself where they are unfinished.
var rerunByApply = []contract.Phase{contract.Prepare, contract.Bootstrap, contract.Controllers, contract.Worker}

// inOwnCommands rewords a message of the stack, which advises Terraform's commands, and takes its code off.
func inOwnCommands(c *observe.Cluster, message string) string {
	message = flagAdvice.Replace(contract.ParseMessage(message).Text)
	return contract.RewordReplaceCommands(message, func(addresses []string) string {
		var rebuilt []string
		for _, address := range addresses {
			at := slices.IndexFunc(c.Nodes, func(n spec.Node) bool { return c.MachineOf(n) == address })
			phase := contract.ParseStep(address).Phase
			switch {
			case at >= 0:
				rebuilt = append(rebuilt, c.Nodes[at].Name)
			case !slices.Contains(rerunByApply, phase) && (phase != contract.DiskBaseline || len(rebuilt) == 0):
				return ""
			}
		}
		if len(rebuilt) > 0 {
			return "cdk3s replace " + strings.Join(rebuilt, " ")
		}
		return "cdk3s apply"
	})
}
