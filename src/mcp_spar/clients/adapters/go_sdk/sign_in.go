//go:build !no_sign_in

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

func addSignIn(transport *mcp.StreamableClientTransport, given *signInSettings) (err error) {
	config := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL: given.RedirectURI,
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{
			Metadata: &oauthex.ClientRegistrationMetadata{
				ClientName:   "mcp-spar go-sdk",
				RedirectURIs: []string{given.RedirectURI},
				GrantTypes:   []string{"authorization_code", "refresh_token"},
			},
		},
		AuthorizationCodeFetcher: func(_ context.Context, page *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			return approve(page.URL, transport.Endpoint)
		},
	}
	if given.ClientID != "" {
		config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: given.ClientID}
	}
	if given.ClientSecret != "" {
		config.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: given.ClientSecret}
	}
	if given.ClientMetadataURL != "" {
		config.ClientIDMetadataDocumentConfig = &auth.ClientIDMetadataDocumentConfig{URL: given.ClientMetadataURL}
	}
	transport.OAuthHandler, err = auth.NewAuthorizationCodeHandler(config)
	return err
}

// Approval is automatic, so the first redirect has the answer. It is not followed.
func approve(page, endpoint string) (*auth.AuthorizationResult, error) {
	request, err := http.NewRequest(http.MethodGet, page, nil)
	if err != nil {
		return nil, err
	}
	if server, err := url.Parse(endpoint); err != nil || server.Host != request.URL.Host {
		return nil, errors.New("the sign-in page is not on the server under test")
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	location, err := response.Location()
	if err != nil {
		return nil, errors.New("sign-in was refused: no redirect")
	}
	returned := location.Query()
	if !returned.Has("code") {
		return nil, fmt.Errorf("sign-in was refused: %s", returned.Get("error"))
	}
	// Decoded by name, since older releases have no field for the issuer.
	fields, _ := json.Marshal(map[string]string{
		"Code": returned.Get("code"), "State": returned.Get("state"), "Iss": returned.Get("iss"),
	})
	result := &auth.AuthorizationResult{}
	return result, json.Unmarshal(fields, result)
}
