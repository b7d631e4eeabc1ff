package e2e

import (
	"strings"
	"testing"
)

func TestStatusWithoutAQuorumSaysWhatIsWrongAndWhatToDo(t *testing.T) {
	s := threeNodes(t)
	survivor := s.leader()
	others := s.Running(survivor)
	must(t, others[0].Kill())
	must(t, others[1].Freeze())

	result, err := s.Run(s.ctx, "status", "--json")

	s.refused("no leader")(result, err)
	status := s.parseReport(result.Stdout)
	if status.Leader != "" || status.ClusterID != s.describe(survivor).GetClusterId() || len(status.Members) != 3 || len(status.Problems) != 3 {
		t.Fatalf("the report is %+v", status)
	}
	for _, member := range status.Members {
		if up := member.Name == survivor.Name; up == (member.Role == "unreachable") || up == (member.Version == "") {
			t.Errorf("with only %s up, the report has %+v", survivor.Name, member)
		}
	}
	if first := status.Problems[0]; !strings.Contains(first.Summary, "no quorum: 1 of 3") || !strings.Contains(first.Remedy, "allot recover") {
		t.Errorf("the first problem is %+v", first)
	}
}
