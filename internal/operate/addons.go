package operate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cdk3s/cdk3s/internal/node/addons"
	"github.com/cdk3s/cdk3s/internal/node/scripts"
)

// unfinishedAddon is one that is not in the cluster as described.
type unfinishedAddon struct {
	// job is empty unless a chart holds it up.
	file, job, text       string
	hasFailed, isUnderWay bool
	// needsNode is set for a chart that cannot install while no node is Ready.
	needsNode bool
}

// unfinishedAddons takes the objects from before an apply, whose finished jobs say nothing of an edited chart.
func (s *survey) unfinishedAddons(before objects) (unfinished []unfinishedAddon) {
	kept := s.via.facts.manifests()
	for _, file := range slices.Sorted(maps.Keys(s.Addons)) {
		name, applied := addons.NameOf(file), s.byKind["Addon"][file]
		switch {
		case kept[file] == "":
			unfinished = append(unfinished, unfinishedAddon{file: file, text: "the add-on " + name + " is not installed; run: cdk3s apply"})
		// k3s notes a file's checksum only once it has applied all of it.
		case applied == nil || applied.Spec.Checksum != kept[file]:
			unfinished = append(unfinished, unfinishedAddon{
				file: file, hasFailed: true, text: fmt.Sprintf("k3s has not applied the add-on %s; see: kubectl -n kube-system describe addon %s", name, file),
			})
		default:
			unfinished = append(unfinished, s.unfinishedCharts(file, before)...)
		}
	}
	return unfinished
}

func (s *survey) unfinishedCharts(file string, before objects) (unfinished []unfinishedAddon) {
	for _, name := range slices.Sorted(maps.Keys(s.byKind["HelmChart"])) {
		chart, jobName := s.byKind["HelmChart"][name], "helm-install-"+name
		if chart.Metadata.Annotations["objectset.rio.cattle.io/owner-name"] != file {
			continue
		}
		addon := unfinishedAddon{file: file, job: jobName, needsNode: !chart.Spec.Bootstrap}
		job, earlier := s.byKind["Job"][jobName], before.byKind["Job"][jobName]
		switch {
		case job == nil || earlier != nil && job.Metadata.UID == earlier.Metadata.UID && s.editsOf(name) != before.editsOf(name):
			addon.isUnderWay, addon.job, addon.text = true, "", "the chart "+name+" has no job yet; see: kubectl -n kube-system describe helmchart "+name
		case job.Status.Succeeded > 0:
			continue
		case job.Status.Failed > 0 || s.isCrashing(job):
			addon.hasFailed, addon.text = true, "the chart "+name+" does not install; see: kubectl -n kube-system logs job/"+jobName
		default:
			addon.isUnderWay, addon.text = true, "the chart "+name+" is not installed yet; see: kubectl -n kube-system describe job "+jobName
		}
		unfinished = append(unfinished, addon)
	}
	return unfinished
}

// editsOf changes whenever a chart or its config does.
func (o objects) editsOf(chart string) (generations [2]int) {
	for i, kind := range []string{"HelmChart", "HelmChartConfig"} {
		if found := o.byKind[kind][chart]; found != nil {
			generations[i] = found.Metadata.Generation
		}
	}
	return generations
}

// isCrashing is for a job that restarts its container in place, which the job does not count as a failure.
func (s *survey) isCrashing(job *object) bool {
	for _, pod := range s.byKind["Pod"] {
		if pod.Metadata.Labels["job-name"] == job.Metadata.Name && len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].RestartCount > 1 {
			return true
		}
	}
	return false
}

// awaitedAddons leaves out the charts that wait for a CNI which the user has yet to install.
func (s *survey) awaitedAddons(before objects) []unfinishedAddon {
	hasReadyNode := slices.ContainsFunc(slices.Collect(maps.Values(s.byKind["Node"])), (*object).isReady)
	return slices.DeleteFunc(s.unfinishedAddons(before), func(addon unfinishedAddon) bool { return addon.needsNode && !hasReadyNode })
}

// AwaitAddons waits, after a plan's apply, until k3s has applied every add-on and installed its charts.
func (p *Project) AwaitAddons(ctx context.Context, plan *Plan) error {
	for _, c := range plan.Clusters {
		if len(c.survey.Addons) == 0 || !plan.Changes && c.via != nil && len(c.awaitedAddons(c.objects)) == 0 {
			continue
		}
		state, err := p.state(ctx)
		if err == nil {
			err = p.awaitAddons(ctx, c.Cluster, state, c.objects)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// awaitAddons sits out failures too, since an add-on may fail until another has brought its CRDs.
func (p *Project) awaitAddons(ctx context.Context, c *Cluster, state *stored, before objects) error {
	c.trust(state)
	said := map[string]bool{}
	for deadline := time.Now().Add(c.readyTimeout()); ; {
		s := &survey{Cluster: c, state: state, id: state.clusterID(c)}
		for _, n := range c.liveControllers() {
			s.nodes = append(s.nodes, &sighting{Node: n, isStored: true})
		}
		var unfinished []unfinishedAddon
		if s.askNodes(ctx); s.via != nil {
			if unfinished = s.awaitedAddons(before); len(unfinished) == 0 {
				return nil
			}
		}
		if time.Now().After(deadline) {
			return s.explainAddons(ctx, unfinished)
		}
		for _, addon := range unfinished {
			if !said[addon.file] {
				said[addon.file] = true
				p.Board.Say("add-on "+addons.NameOf(addon.file), "waiting")
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(3 * time.Second):
		}
	}
}

// explainAddons gives the API's and the Helm jobs' own words.
func (s *survey) explainAddons(ctx context.Context, unfinished []unfinishedAddon) error {
	if s.via == nil {
		return fmt.Errorf("cannot tell whether the add-ons are installed: %w", s.apiErr)
	}
	var texts []string
	for _, addon := range unfinished {
		// Whatever the step has printed is all that there is to show.
		output, _ := s.run(ctx, s.via.Node, nil, s.script(scripts.ExplainAddon, s.via.Node, s.id, values{"addon": addon.file, "job": addon.job}))
		lines := strings.FieldsFunc(output, func(r rune) bool { return r == '\n' })
		texts = append(texts, addon.text+indented(lines))
	}
	texts = append(texts, fmt.Sprintf("The nodes are as described, and k3s keeps trying. The apply has waited %.0f s (operations.readyTimeoutSeconds)", s.readyTimeout().Seconds()))
	return errors.New(strings.Join(texts, "\n\n"))
}
