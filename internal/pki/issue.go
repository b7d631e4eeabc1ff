package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"time"
)

// backdate lets a host whose clock is a little behind accept a new certificate.
const backdate = time.Hour

// Pair is a certificate and its key, as PEM.
type Pair struct{ Cert, Key []byte }

// NewAuthority returns a new certificate authority.
func NewAuthority(validFor time.Duration) (Pair, error) {
	return sign(&x509.Certificate{
		// Authorities that share a bundle during a rotation need different names.
		Subject:  pkix.Name{CommonName: "allot authority " + rand.Text()[:8]},
		KeyUsage: x509.KeyUsageCertSign, IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true,
	}, validFor, nil)
}

// Issue returns a certificate that authority signs. A node's serves and calls, an
// admin's only calls, and a gateway's only serves. It ends no later than the authority.
func Issue(authority Pair, role Role, name string, hosts []string, validFor time.Duration) (Pair, error) {
	signer, err := tls.X509KeyPair(authority.Cert, authority.Key)
	if err != nil {
		return Pair{}, err
	}
	if !signer.Leaf.IsCA || time.Now().After(signer.Leaf.NotAfter) {
		return Pair{}, errors.New("the authority's certificate has expired, or is not an authority's")
	}
	template := &x509.Certificate{
		Subject:  pkix.Name{CommonName: name, OrganizationalUnit: []string{string(role)}},
		KeyUsage: x509.KeyUsageDigitalSignature, BasicConstraintsValid: true,
	}
	if role != Admin {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	if role != Gateway {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageClientAuth)
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return sign(template, min(validFor, time.Until(signer.Leaf.NotAfter)), &signer)
}

// sign makes a key for the template. Without a signer, that key signs.
func sign(template *x509.Certificate, validFor time.Duration, signer *tls.Certificate) (Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, err
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-backdate), time.Now().Add(validFor)
	parent, parentKey := template, crypto.PrivateKey(key)
	if signer != nil {
		parent, parentKey = signer.Leaf, signer.PrivateKey
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), parentKey)
	if err != nil {
		return Pair{}, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	return Pair{
		Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}),
		Key:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}),
	}, err
}
