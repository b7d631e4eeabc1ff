package main

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// replaceFile leaves the old contents or the new at path, whenever the power fails.
func replaceFile(path string, contents []byte, mode fs.FileMode) error {
	// A rename would replace a link or a device itself.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New("it exists, and is not a regular file")
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	draft, err := os.CreateTemp(dir.Name(), ".allot-draft-*")
	if err != nil {
		return err
	}
	_, err = draft.Write(contents)
	if err = cmp.Or(err, draft.Chmod(mode), draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	return dir.Sync()
}
