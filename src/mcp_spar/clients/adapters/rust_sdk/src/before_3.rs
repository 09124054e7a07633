//! Stands in for `modern` and `sign_in`, whose API came with release 3.

use std::error::Error;

use rmcp::service::ClientInitializeError;
use rmcp::transport::IntoTransport;
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Value, json};

use crate::application::Application;
use crate::{Client, Outcome};

pub async fn serve<E: Error + Send + Sync + 'static, A>(
    application: Application,
    transport: impl IntoTransport<RoleClient, E, A>,
) -> Result<Client, ClientInitializeError> {
    application.serve(transport).await
}

pub async fn listen(_: &Client) -> Outcome<()> {
    Ok(())
}

pub async fn call_as_task(_: &Client, _: Value, _: Option<f64>) -> Outcome<Value> {
    Ok(json!({"outcome": "unsupported"}))
}

pub async fn connect_signed_in(
    _: &Value,
    _: &str,
    error: ClientInitializeError,
) -> Outcome<Client> {
    Err(error.into())
}

pub async fn sign_in_again(_: &Client, error: Box<dyn Error + Send + Sync>) -> Outcome<()> {
    Err(error)
}
