package stores

import (
	"context"
	"net"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Postgres is a PostgreSQL server with one database.
type Postgres struct {
	*Server
	owner *syscall.Credential
}

// StartPostgres starts a new, empty one.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	p := newPostgres(t)
	p.run("initdb", "-D", p.Dir, "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
	p.Start()
	return p
}

func newPostgres(t testing.TB) *Postgres {
	t.Helper()
	p := &Postgres{Server: newServer(t)}
	if os.Getuid() == 0 { // it will not run as root
		nobody, err := user.Lookup("nobody")
		must(t, err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		p.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		must(t, os.Chown(p.Dir, uid, gid))
	}
	host, port, _ := net.SplitHostPort(p.Address)
	p.crash = syscall.SIGQUIT
	p.command = func() *exec.Cmd { return p.asOwner("postgres", "-D", p.Dir, "-h", host, "-p", port, "-k", "") }
	p.answers = func(ctx context.Context) error { return p.Exec(ctx, "SELECT 1") }
	return p
}

func (p *Postgres) asOwner(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(find(p.t, program), args...)
	cmd.Dir, cmd.SysProcAttr = os.TempDir(), &syscall.SysProcAttr{Credential: p.owner}
	return cmd
}

func (p *Postgres) run(program string, args ...string) {
	p.t.Helper()
	if output, err := p.asOwner(program, args...).CombinedOutput(); err != nil {
		p.t.Fatalf("%s: %v\n%s", program, err, output)
	}
}

// PostgresURL names the database at one address, or at several with commas between.
func PostgresURL(addresses string) string {
	return "postgres://test@" + addresses + "/postgres?sslmode=disable"
}

// Exec runs a statement on a connection of its own.
func (p *Postgres) Exec(ctx context.Context, statement string) error {
	conn, err := pgx.Connect(ctx, PostgresURL(p.Address))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}
