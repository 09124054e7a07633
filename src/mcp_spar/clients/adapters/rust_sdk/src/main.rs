//! Drives the Rust SDK as its quick start does, adding no retry, timeout or recovery.
//! It speaks the line protocol of docs/reference/custom-clients.md.

mod application;
#[cfg(feature = "before-3")]
mod before_3;
#[cfg(not(feature = "before-3"))]
mod modern;
#[cfg(not(feature = "before-3"))]
mod sign_in;

use std::backtrace::Backtrace;
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{CallToolRequest, ClientRequest};
use rmcp::service::{PeerRequestOptions, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{RoleClient, ServiceError};
use serde::Serialize;
use serde_json::{Value, from_value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::task::JoinSet;

use application::Application;
#[cfg(feature = "before-3")]
use before_3::{self as modern, self as sign_in};

type Client = RunningService<RoleClient, Application>;
type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

const CANCELLED: &str = "The application cancelled the call.";

#[tokio::main(worker_threads = 2)]
async fn main() -> Outcome<()> {
    std::panic::set_hook(Box::new(|panic| {
        let trace = format!("{panic}\n{}", Backtrace::force_capture());
        let seen = panic.to_string();
        say(json!({"outcome": "crash", "seen": seen, "ended": "raised", "traceback": trace}));
        std::process::exit(101);
    }));
    #[allow(deprecated)] // Ring has no post-quantum key exchange, which loopback does not need.
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    let Some(line) = lines.next_line().await? else {
        return Ok(());
    };
    let opening: Value = serde_json::from_str(&line)?;
    if cfg!(feature = "before-3") && opening["oauth"].is_object() {
        say(json!({"outcome": "unsupported", "seen": "the adapter signs in from release 3.0.0"}));
        return Ok(());
    }
    let client = match connect(&opening).await {
        Ok(client) => Arc::new(client),
        Err(error) => {
            say(failed(error));
            return Ok(());
        }
    };
    let instructions = client
        .peer_info()
        .and_then(|info| info.instructions.clone());
    let seen = instructions.unwrap_or_default();
    say(json!({"outcome": "result", "seen": seen, "concurrent": true}));

    let mut running = JoinSet::new();
    while let Some(line) = lines.next_line().await? {
        let Ok(op) = serde_json::from_str::<Value>(&line) else {
            say(json!({"outcome": "unsupported", "seen": "serde_json cannot hold the arguments"}));
            continue;
        };
        let client = client.clone();
        running.spawn(async move {
            let mut answer = perform_signed_in(&client, &op).await.unwrap_or_else(failed);
            answer["id"] = op["id"].clone();
            say(answer);
        });
    }
    running.shutdown().await;
    if let Some(client) = Arc::into_inner(client) {
        client.cancel().await?;
    }
    Ok(())
}

fn say(answer: Value) {
    println!("{answer}");
}

async fn connect(op: &Value) -> Outcome<Client> {
    let client = open(op).await?;
    if client.service().uses("subscriptions") {
        modern::listen(&client).await?;
    }
    Ok(client)
}

async fn open(op: &Value) -> Outcome<Client> {
    let application = Application::new(op);
    let Some(url) = op["url"].as_str() else {
        let words: Vec<String> = from_value(op["command"].clone())?;
        let mut command = tokio::process::Command::new(&words[0]);
        command.args(&words[1..]);
        for (name, value) in op["env"].as_object().into_iter().flatten() {
            command.env(name, value.as_str().unwrap_or_default());
        }
        return Ok(modern::serve(application, TokioChildProcess::new(command)?).await?);
    };
    let transport = match op["ca_file"].as_str() {
        None => StreamableHttpClientTransport::from_uri(url),
        Some(file) => {
            let authority = reqwest::Certificate::from_pem(&std::fs::read(file)?)?;
            let http = reqwest::Client::builder().tls_certs_only([authority]);
            let config = StreamableHttpClientTransportConfig::with_uri(url);
            StreamableHttpClientTransport::with_client(http.build()?, config)
        }
    };
    match modern::serve(application, transport).await {
        Ok(client) => Ok(client),
        Err(error) => sign_in::connect_signed_in(op, url, error).await,
    }
}

/// An error with a challenge asks the application to sign in again, and to repeat what it was doing.
async fn perform_signed_in(client: &Arc<Client>, op: &Value) -> Outcome<Value> {
    match perform(client, op).await {
        Ok(answer) => return Ok(answer),
        Err(error) => sign_in::sign_in_again(client, error).await?,
    }
    perform(client, op).await
}

async fn perform(client: &Arc<Client>, op: &Value) -> Outcome<Value> {
    let params = json!({"name": op["tool"], "arguments": op["arguments"]});
    match (op["op"].as_str().unwrap_or_default(), op["kind"].as_str()) {
        ("list", Some("resources")) => {
            given(json!({"resources": client.list_all_resources().await?}))
        }
        ("list", Some("prompts")) => given(json!({"prompts": client.list_all_prompts().await?})),
        ("list", _) => {
            let tools = client.list_all_tools().await?;
            let mut answer = given(json!({"tools": tools}))?;
            answer["tools"] = tools.iter().map(|tool| json!(tool.name)).collect();
            Ok(answer)
        }
        ("call", _) => call(client.clone(), params).await,
        ("read", _) => given(
            client
                .read_resource(from_value(json!({"uri": op["uri"]}))?)
                .await?,
        ),
        ("prompt", _) => {
            let params = json!({"name": op["name"], "arguments": op["arguments"]});
            given(client.get_prompt(from_value(params)?).await?)
        }
        ("elicit", _) => {
            client.service().answer_forms_with(&op["answer"]);
            call(client.clone(), params).await
        }
        ("cancel", _) => cancel(client, params, op["after"].as_f64().unwrap_or_default()).await,
        ("parallel", _) => call_at_once(client, op).await,
        _ => Ok(json!({"outcome": "unsupported"})),
    }
}

async fn call(client: Arc<Client>, params: Value) -> Outcome<Value> {
    if client.service().uses("tasks") {
        return modern::call_as_task(&client, params, None).await;
    }
    given(client.call_tool(from_value(params)?).await?)
}

async fn call_at_once(client: &Arc<Client>, op: &Value) -> Outcome<Value> {
    let mut calls = JoinSet::new();
    for index in 0..from_value::<usize>(op["count"].clone())? {
        let arguments = op["each"].get(index).unwrap_or(&op["arguments"]);
        let called = call(
            client.clone(),
            json!({"name": op["tool"], "arguments": arguments}),
        );
        calls.spawn(async move { (index, called.await.unwrap_or_else(failed)) });
    }
    let mut answers = calls.join_all().await;
    answers.sort_by_key(|(index, _)| *index);
    let answers: Vec<Value> = answers.into_iter().map(|(_, answer)| answer).collect();
    Ok(json!({"outcome": "result", "answers": answers}))
}

async fn cancel(client: &Client, params: Value, after: f64) -> Outcome<Value> {
    if client.service().uses("tasks") {
        return modern::call_as_task(client, params, Some(after)).await;
    }
    let request = ClientRequest::CallToolRequest(CallToolRequest::new(from_value(params)?));
    let options = PeerRequestOptions::no_options();
    let mut handle = client.send_cancellable_request(request, options).await?;
    match tokio::time::timeout(Duration::from_secs_f64(after), &mut handle.rx).await {
        Ok(result) => given(result??),
        Err(_) => {
            handle.cancel(None).await?;
            Err(CANCELLED.into())
        }
    }
}

fn given(result: impl Serialize) -> Outcome<Value> {
    let result = serde_json::to_value(result)?;
    let outcome = if result["isError"] == true {
        "tool-error"
    } else {
        "result"
    };
    Ok(json!({"outcome": outcome, "seen": result.to_string()}))
}

/// The error's text with its causes and public fields: all that an application could show.
fn failed(error: Box<dyn Error + Send + Sync>) -> Value {
    let mut text = error.to_string();
    let mut cause = error.source();
    while let Some(inner) = cause {
        if !text.contains(&inner.to_string()) {
            text += &format!(" (caused by {inner})");
        }
        cause = inner.source();
    }
    match error.downcast_ref() {
        Some(ServiceError::McpError(refusal)) => text += &format!(" {}", json!(refusal)),
        // The SDK keeps some causes in fields that `source` does not reach. `main` would print them.
        _ => text += &format!(" {error:?}"),
    }
    json!({"outcome": "error", "seen": text})
}
