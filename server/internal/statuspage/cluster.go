package statuspage

import (
	"encoding/json"
	"net/http"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/allot-ids/allot/server/internal/access"
)

// cluster has either a status, or the reason why the node is in no cluster.
type cluster struct {
	Node    string          `json:"node"`
	Status  json.RawMessage `json:"status,omitempty"`
	Outside string          `json:"outside,omitempty"`
}

func (p Page) serveCluster(w http.ResponseWriter, r *http.Request) {
	report, err := p.Status(r.Context(), sightOf(r))
	if err != nil {
		writeJSON(w, cluster{Node: p.Node, Outside: err.Error()})
		return
	}
	status, err := protojson.MarshalOptions{EmitUnpopulated: true}.Marshal(report)
	if err != nil {
		access.RefuseWith(w, http.StatusInternalServerError, err)
		return
	}
	writeJSON(w, cluster{Node: p.Node, Status: status})
}
