//! The parts of 2026-07-28 that an application must ask for: the revision, subscriptions and tasks.

use std::collections::HashSet;
use std::time::Duration;

use rmcp::model::{
    CallToolResponse, CallToolResult, CancelTaskParams, GetTaskParams, ProtocolVersion,
    SubscriptionFilter, Task, TaskPayload, UpdateTaskParams,
};
use rmcp::service::ClientInitializeError;
use rmcp::transport::IntoTransport;
use rmcp::{ClientLifecycleMode, ClientServiceExt, RoleClient, ServiceExt};
use serde_json::{Value, from_value, json};
use tokio::time::{sleep, timeout};

use crate::application::Application;
use crate::{CANCELLED, Client, Outcome, given};

const POLL_MILLISECONDS: u64 = 500;

pub async fn serve<E: std::error::Error + Send + Sync + 'static, A>(
    application: Application,
    transport: impl IntoTransport<RoleClient, E, A>,
) -> Result<Client, ClientInitializeError> {
    if !(application.uses("modern") || application.uses("negotiation")) {
        return application.serve(transport).await;
    }
    let lifecycle = ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::V_2026_07_28],
        legacy_version: Some(ProtocolVersion::V_2025_11_25),
    };
    application.serve_with_lifecycle(transport, lifecycle).await
}

pub async fn listen(client: &Client) -> Outcome<()> {
    let filter = SubscriptionFilter::builder().tools_list_changed().build();
    let mut subscription = client.listen(filter).await?;
    tokio::spawn(async move { while let Ok(Some(_)) = subscription.next().await {} });
    Ok(())
}

/// The SDK has each request of a task, and leaves the loop to the application, as in its example.
pub async fn call_as_task(client: &Client, params: Value, after: Option<f64>) -> Outcome<Value> {
    let task = match client.call_tool_once(from_value(params)?).await? {
        CallToolResponse::Task(created) => created.task,
        CallToolResponse::Complete(result) => return given(result),
        other => return Err(format!("unexpected response: {other:?}").into()),
    };
    let patience = after.map_or(Duration::MAX, Duration::from_secs_f64);
    if let Ok(outcome) = timeout(patience, follow(client, &task)).await {
        return outcome;
    }
    client
        .cancel_task(CancelTaskParams::new(task.task_id))
        .await?;
    Err(CANCELLED.into())
}

async fn follow(client: &Client, task: &Task) -> Outcome<Value> {
    let interval = Duration::from_millis(task.poll_interval_ms.unwrap_or(POLL_MILLISECONDS));
    let mut answered = HashSet::new();
    loop {
        sleep(interval).await;
        let now = client.get_task(GetTaskParams::new(&task.task_id)).await?;
        match &now.task.payload {
            TaskPayload::Working => {}
            TaskPayload::InputRequired { input_requests } => {
                for key in input_requests.keys() {
                    if answered.insert(key.clone()) {
                        let answer = from_value(json!({key: client.service().form_answer()}))?;
                        let update = UpdateTaskParams::new(&task.task_id, answer);
                        client.update_task(update).await?;
                    }
                }
            }
            TaskPayload::Completed { result } => {
                return given(from_value::<CallToolResult>(json!(result))?);
            }
            _ => return Err(json!(now.task).to_string().into()),
        }
    }
}
