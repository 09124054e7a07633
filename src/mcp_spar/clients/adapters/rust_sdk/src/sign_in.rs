//! What the Rust SDK's OAuth support asks of an application, with a stand-in for the browser.

use std::error::Error;
use std::iter::successors;
use std::sync::{Arc, OnceLock};

use reqwest::{Url, redirect};
use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::auth::{AuthClient, AuthorizationManager, AuthorizationRequest, OAuthState};
use rmcp::transport::streamable_http_client::{
    AuthRequiredError, InsufficientScopeError, StreamableHttpClientTransportConfig,
};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::application::Application;
use crate::{Client, Outcome, modern};

/// It is set once the server has asked for a sign-in.
static SIGN_IN: OnceLock<SignIn> = OnceLock::new();

/// The documented flow: the first attempt fails with the challenge that starts the sign-in.
pub async fn connect_signed_in(
    op: &Value,
    url: &str,
    error: ClientInitializeError,
) -> Outcome<Client> {
    let Some(challenge) = error.auth_challenge().filter(|_| op["oauth"].is_object()) else {
        return Err(error.into());
    };
    let manager = AuthorizationManager::new(url).await?;
    let client = AuthClient::new(reqwest::Client::new(), manager);
    let sign_in = SIGN_IN.get_or_init(|| SignIn {
        url: url.to_owned(),
        given: op["oauth"].clone(),
        manager: client.auth_manager.clone(),
    });
    sign_in.answer(challenge, None).await?;
    let config = StreamableHttpClientTransportConfig::with_uri(url);
    let transport = StreamableHttpClientTransport::with_client(client, config);
    Ok(modern::serve(Application::new(op), transport).await?)
}

/// Gives the error back, unless it has a challenge and that sign-in succeeds.
pub async fn sign_in_again(client: &Client, error: Box<dyn Error + Send + Sync>) -> Outcome<()> {
    let Some((sign_in, (challenge, scope))) = SIGN_IN
        .get()
        .zip(error.downcast_ref().and_then(challenge_in))
    else {
        return Err(error);
    };
    sign_in.answer(challenge, scope).await?;
    // Only the application knows of this sign-in, so the SDK leaves the private results to it.
    client.clear_response_cache().await;
    Ok(())
}

/// The challenge, and the scope that it asks for if it is a step-up.
fn challenge_in(error: &ServiceError) -> Option<(&str, Option<&str>)> {
    let ServiceError::TransportSend(error) = error else {
        return None;
    };
    let first: &(dyn Error + 'static) = error.error.as_ref();
    successors(Some(first), |&cause| cause.source()).find_map(|cause| {
        if let Some(lack) = cause.downcast_ref::<InsufficientScopeError>() {
            return Some((&*lack.www_authenticate_header, lack.get_required_scope()));
        }
        let refusal = cause.downcast_ref::<AuthRequiredError>()?;
        Some((&*refusal.www_authenticate_header, None))
    })
}

/// `given` is the `oauth` field of the connect operation.
struct SignIn {
    url: String,
    given: Value,
    manager: Arc<Mutex<AuthorizationManager>>,
}

impl SignIn {
    /// The flow consumes the manager, so the transport has an empty one until it is over.
    async fn answer(&self, challenge: &str, more_scope: Option<&str>) -> Outcome<()> {
        let mut shared = self.manager.lock().await;
        let manager = std::mem::replace(&mut *shared, AuthorizationManager::new(&self.url).await?);
        let mut state = match more_scope {
            Some(_) => OAuthState::Authorized(manager),
            None => OAuthState::Unauthorized(manager),
        };
        let outcome = self.authorize(&mut state, challenge, more_scope).await;
        match state {
            OAuthState::Authorized(manager) | OAuthState::Unauthorized(manager) => {
                *shared = manager
            }
            OAuthState::Session(session) => *shared = session.auth_manager,
            _ => {}
        }
        outcome
    }

    async fn authorize(
        &self,
        state: &mut OAuthState,
        challenge: &str,
        more_scope: Option<&str>,
    ) -> Outcome<()> {
        let given = |field: &str| self.given[field].as_str().map(str::to_owned);
        let redirect_uri = given("redirect_uri").unwrap_or_default();
        if let Some(scope) = more_scope {
            state.request_scope_upgrade(scope, &redirect_uri).await?;
        } else {
            let mut request = AuthorizationRequest::new(redirect_uri)
                .with_client_name("mcp-spar rust-sdk")
                .with_challenge(challenge);
            request.client_id = given("client_id");
            request.client_secret = given("client_secret");
            request.client_metadata_url = given("client_metadata_url");
            state.start_authorization(request).await?;
        }
        // The whole URL is handed over, so the SDK sees `iss` too.
        let callback = approve(&state.get_authorization_url().await?, &self.url).await?;
        Ok(state.handle_callback_url(&callback).await?)
    }
}

/// Approval is automatic, so the first redirect has the answer. It is not followed.
async fn approve(page: &str, server: &str) -> Outcome<String> {
    if Url::parse(page)?.origin() != Url::parse(server)?.origin() {
        return Err("The sign-in page is not on the server under test.".into());
    }
    let browser = reqwest::Client::builder()
        .redirect(redirect::Policy::none())
        .build()?;
    let response = browser.get(page).send().await?;
    let location = response.headers().get("location");
    Ok(location
        .ok_or("Sign-in was refused: no redirect")?
        .to_str()?
        .to_owned())
}
