//go:build !stores

package servicetest

// Shared tells whether New uses PostgreSQL.
const Shared = false
