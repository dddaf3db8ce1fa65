package operate

import (
	"testing"
)

// withChart puts a chart into the scene's one add-on. An empty text stands for no job.
func (s *scene) withChart(generation int, job string) {
	s.byKind["HelmChart"]["web"] = parse(`{"metadata": {"generation": %d, "annotations": {"objectset.rio.cattle.io/owner-name": "cdk3s-kube-vip"}}}`, generation)
	if job != "" {
		s.byKind["Job"]["helm-install-web"] = parse("%s", job)
	}
}

func TestWhatAnApplyWaitsFor(t *testing.T) {
	const earlier, later = `{"metadata": {"uid": "1"}, "status": {"succeeded": 1}}`, `{"metadata": {"uid": "2"}, "status": {"succeeded": 1}}`
	noNetwork := func(s *scene) {
		s.withChart(1, `{}`)
		for _, n := range s.nodes {
			n.kube.Status.Conditions = nil
		}
	}
	for name, c := range map[string]struct {
		arrange func(*scene)
		want    string
	}{
		"a chart that is as it was":    {func(s *scene) { s.withChart(1, earlier) }, ""},
		"a new chart":                  {func(s *scene) { s.withChart(1, "") }, "has no job yet"},
		"an edited chart's old job":    {func(s *scene) { s.withChart(2, earlier) }, "has no job yet"},
		"its new job":                  {func(s *scene) { s.withChart(2, later) }, ""},
		"a job that runs":              {func(s *scene) { s.withChart(1, `{}`) }, "is not installed yet"},
		"a manifest that is refused":   {func(s *scene) { s.byKind["Addon"]["cdk3s-kube-vip"].Spec.Checksum = "" }, "has not applied"},
		"a chart that waits for a CNI": {noNetwork, ""},
		"the CNI's own":                {func(s *scene) { noNetwork(s); s.byKind["HelmChart"]["web"].Spec.Bootstrap = true }, "is not installed yet"},
		"an edited config's old job": {func(s *scene) {
			s.withChart(1, earlier)
			s.byKind["HelmChartConfig"] = map[string]*object{"web": parse(`{"metadata": {"generation": 1}}`)}
		}, "has no job yet"},
	} {
		t.Run(name, func(t *testing.T) {
			before, s := newScene(t), newScene(t)
			before.withChart(1, earlier)
			c.arrange(s)
			expectText(t, "the add-ons", s.awaitedAddons(before.objects), c.want)
		})
	}
}
