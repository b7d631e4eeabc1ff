package database

import "time"

// Revise returns the next revision of a subject. The transactions that revise one subject
// take turns, so they commit in the order of their revisions. A revision is at least the
// time in Unix microseconds, and so keeps rising in a database that was restored.
func (c Conn) Revise(subject string) (revision int64, err error) {
	err = c.Query(`INSERT INTO revisions (subject, revision) VALUES ($1, $2) ON CONFLICT (subject) DO UPDATE
		SET revision = CASE WHEN excluded.revision > revisions.revision THEN excluded.revision ELSE revisions.revision + 1 END
		RETURNING revision`, subject, time.Now().UnixMicro()).One(&revision)
	return revision, err
}

// Revision is the latest revision of a subject, or 0.
func (c Conn) Revision(subject string) (revision int64, err error) {
	err = c.Query(`SELECT coalesce(max(revision), 0) FROM revisions WHERE subject = $1`, subject).One(&revision)
	return revision, err
}
