// Package auth is the acceptance suite for authentication. It runs the gateway against a real MIT
// KDC with two realms, OpenLDAP, saslauthd with PAM and HAProxy, each without privileges on a
// loopback port, and connects with beeline, PyHive and impyla. It needs Linux.
package auth
