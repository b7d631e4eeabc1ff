package store

import (
	"cmp"
	"context"
	"net/http"
	"net/mail"
	"strings"
	"time"

	"github.com/allot-ids/allot/cmd/internal/database"
	"github.com/allot-ids/allot/cmd/internal/keys"
	"github.com/allot-ids/allot/cmd/internal/web"
)

const maxName, maxEmail = 200, 254

// User is a person. Only the key that made one, or an admin's, reads it or acts for it.
type User struct {
	ID          int64    `json:"id,string"`
	Name        string   `json:"name"`
	Email       string   `json:"email,omitempty"`
	DateOfBirth string   `json:"dateOfBirth,omitempty"`
	CreatedAt   web.Time `json:"createdAt"`
	LastSeenAt  web.Time `json:"lastSeenAt"`
}

func checkName(name string) error {
	if strings.TrimSpace(name) == "" {
		return web.Invalid("name", "is required")
	}
	return web.CheckText("name", name, maxName)
}

func checkEmail(email string) error {
	if parsed, err := mail.ParseAddress(email); email != "" && (err != nil || parsed.Address != email) {
		return web.Invalid("email", "must be one address, such as name@example.com")
	}
	return web.CheckText("email", email, maxEmail)
}

func checkBirth(date string) error {
	const earliestZone = 14 * time.Hour
	day, err := time.Parse(time.DateOnly, date)
	if date != "" && (err != nil || day.Year() < 1900 || time.Until(day) > earliestZone) {
		return web.Invalid("dateOfBirth", "must be a day from 1900 until today, such as 1990-01-31")
	}
	return nil
}

// AddUser checks a user, and sets its ID and its times.
func (s *Store) AddUser(ctx context.Context, caller keys.Key, u *User) error {
	err := cmp.Or(checkName(u.Name), checkEmail(u.Email), checkBirth(u.DateOfBirth))
	u.CreatedAt = web.Now()
	u.LastSeenAt = u.CreatedAt
	// An ID can be taken if the service has moved to another allocator and back.
	for added := false; !added && err == nil; {
		if u.ID, err = s.userIDs.Next(ctx); err != nil {
			return err
		}
		err = s.db.Write(ctx, func(c database.Conn) (err error) {
			added, err = c.Exec(`INSERT INTO users (id, name, email, date_of_birth, owner, created_at, last_seen_at)
				VALUES ($1, $2, $3, $4, $5, $6, $6) ON CONFLICT DO NOTHING`, u.ID, u.Name, u.Email, u.DateOfBirth, caller.Name, u.CreatedAt)
			return err
		})
	}
	return err
}

// User reads one.
func (s *Store) User(ctx context.Context, caller keys.Key, id int64) (u User, err error) {
	var owner string
	if err := s.db.Read(ctx, func(c database.Conn) error {
		return c.Query(`SELECT id, name, email, date_of_birth, created_at, last_seen_at, owner FROM users WHERE id = $1 AND NOT erased`, id).
			One(&u.ID, &u.Name, &u.Email, &u.DateOfBirth, &u.CreatedAt, &u.LastSeenAt, &owner)
	}); err != nil {
		return User{}, orUnknown(err, "id", "user", id)
	}
	return u, checkOwner(caller, owner, "id", id)
}

func checkOwner(caller keys.Key, owner, field string, id int64) error {
	if !caller.Owns(owner) {
		return web.Refuse(http.StatusForbidden, field, "%d is a user of another key", id)
	}
	return nil
}

// see notes that a user was seen, and returns the name. It locks the user's row, so the
// transactions that act for one user take turns.
func see(c database.Conn, caller keys.Key, field string, id int64) (name string, err error) {
	var owner string
	if err := c.Query(`UPDATE users SET last_seen_at = $2 WHERE id = $1 AND NOT erased RETURNING name, owner`, id, web.Now()).One(&name, &owner); err != nil {
		return "", orUnknown(err, field, "user", id)
	}
	return name, checkOwner(caller, owner, field, id)
}

// Erase checks a user out, and forgets all but the ID.
func (s *Store) Erase(ctx context.Context, caller keys.Key, id int64) error {
	return s.db.Write(ctx, func(c database.Conn) error {
		if err := s.checkOut(c, caller, id); err != nil {
			return err
		}
		_, err := c.Exec(`UPDATE users SET name = '', email = '', date_of_birth = '', owner = '', created_at = 0, last_seen_at = 0, erased = TRUE WHERE id = $1`, id)
		return err
	})
}
