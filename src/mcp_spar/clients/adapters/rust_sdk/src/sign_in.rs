//! What the Rust SDK's OAuth support asks of an application, with a stand-in for the browser.

use std::sync::{Arc, OnceLock};

use reqwest::{Client, Url, redirect};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::auth::{AuthClient, AuthorizationManager, AuthorizationRequest, OAuthState};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use tokio::sync::Mutex;

use crate::Outcome;

/// It is set once the server has asked for a sign-in.
pub static SIGN_IN: OnceLock<SignIn> = OnceLock::new();

pub struct SignIn {
    url: String,
    redirect_uri: String,
    manager: Arc<Mutex<AuthorizationManager>>,
}

impl SignIn {
    pub async fn first(
        url: &str,
        redirect_uri: &str,
        challenge: &str,
    ) -> Outcome<StreamableHttpClientTransport<AuthClient<Client>>> {
        let client = AuthClient::new(Client::new(), AuthorizationManager::new(url).await?);
        let sign_in = SIGN_IN.get_or_init(|| Self {
            url: url.to_owned(),
            redirect_uri: redirect_uri.to_owned(),
            manager: client.auth_manager.clone(),
        });
        sign_in.answer(challenge).await?;
        let config = StreamableHttpClientTransportConfig::with_uri(url);
        Ok(StreamableHttpClientTransport::with_client(client, config))
    }

    /// The flow consumes the manager, so the transport has an empty one until it is over.
    pub async fn answer(&self, challenge: &str) -> Outcome<()> {
        let mut manager = self.manager.lock().await;
        let empty = AuthorizationManager::new(&self.url).await?;
        let mut state = OAuthState::Unauthorized(std::mem::replace(&mut *manager, empty));
        let request = AuthorizationRequest::new(&self.redirect_uri)
            .with_client_name("mcp-spar rust-sdk")
            .with_challenge(challenge);
        state.start_authorization(request).await?;
        let callback = approve(&state.get_authorization_url().await?, &self.url).await?;
        state.handle_callback_url(&callback).await?;
        *manager = state
            .into_authorization_manager()
            .ok_or("Sign-in did not finish.")?;
        Ok(())
    }
}

/// Approval is automatic, so the first redirect has the answer. It is not followed.
async fn approve(page: &str, server: &str) -> Outcome<String> {
    if Url::parse(page)?.origin() != Url::parse(server)?.origin() {
        return Err("The sign-in page is not on the server under test.".into());
    }
    let browser = Client::builder()
        .redirect(redirect::Policy::none())
        .build()?;
    let response = browser.get(page).send().await?;
    let location = response.headers().get("location");
    Ok(location
        .ok_or("Sign-in was refused: no redirect")?
        .to_str()?
        .to_owned())
}
