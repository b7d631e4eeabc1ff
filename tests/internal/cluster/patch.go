package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Patch replaces the one occurrence of Old in File, a path from the module's root.
type Patch struct{ File, Old, New string }

// BuildPatched is Build for a variant of allot that exists only in dir: the
// source tree is not touched, so no patch can reach a shipped binary. Each
// variant needs a directory of its own.
func BuildPatched(ctx context.Context, dir string, patches ...Patch) (Binary, error) {
	root, err := ModuleRoot(ctx)
	if err != nil {
		return "", err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	copies := map[string]string{}
	for _, patch := range patches {
		original, patched := filepath.Join(root, patch.File), filepath.Join(dir, "patched", patch.File)
		from := original
		if copies[original] != "" {
			from = patched
		}
		if err := patch.apply(from, patched); err != nil {
			return "", fmt.Errorf("patching %s: %w", patch.File, err)
		}
		copies[original] = patched
	}
	overlay, err := json.Marshal(map[string]any{"Replace": copies})
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "overlay.json")
	if err := os.WriteFile(path, overlay, 0o600); err != nil {
		return "", err
	}
	return Build(ctx, dir, "-overlay", path)
}

func (p Patch) apply(from, to string) error {
	source, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if count := strings.Count(string(source), p.Old); count != 1 {
		return fmt.Errorf("%q occurs %d times, not once: bring the patch up to date with the source", p.Old, count)
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	return os.WriteFile(to, []byte(strings.Replace(string(source), p.Old, p.New, 1)), 0o600)
}
