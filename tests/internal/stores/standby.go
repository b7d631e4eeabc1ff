package stores

import "context"

// StartStandby returns a standby once every commit of p waits for it.
func (p *Postgres) StartStandby() *Postgres {
	p.t.Helper()
	standby := newPostgres(p.t)
	standby.run("pg_basebackup", "-d", PostgresURL(p.Address), "-D", standby.Dir, "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	standby.Start()
	must(p.t, p.Exec(p.t.Context(), `ALTER SYSTEM SET synchronous_standby_names = '*'`))
	must(p.t, p.Exec(p.t.Context(), `SELECT pg_reload_conf()`))
	await(p.t, func(ctx context.Context) error {
		return p.Exec(ctx, `DO $$ BEGIN ASSERT EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync'), 'no synchronous standby'; END $$`)
	})
	return standby
}

// Promote makes a standby the primary.
func (p *Postgres) Promote() {
	p.t.Helper()
	must(p.t, p.Exec(p.t.Context(), `DO $$ BEGIN ASSERT pg_promote(), 'not promoted'; END $$`))
}
