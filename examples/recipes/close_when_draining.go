// Copy this file into the package that starts the server, and wrap the handler:
//
//	http.ListenAndServe(":8080", CloseWhenDraining(mux))
package main

import (
	"net/http"
	"os"
)

// CloseWhenDraining answers with "Connection: close" while ebbtide's mark file exists.
//
// Server.SetKeepAlivesEnabled(false) is no substitute. It closes idle connections at once, and a
// request that is just being sent on one of them fails.
func CloseWhenDraining(next http.Handler) http.Handler {
	markFile := os.Getenv("EBBTIDE_MARK_FILE")
	if markFile == "" {
		markFile = "/tmp/draining"
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := os.Stat(markFile); err == nil && r.Header.Get("Upgrade") == "" {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	})
}
