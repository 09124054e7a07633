//! Answers the server's questions. An application that is ready for a form is ready for all three.

// Sampling and roots are deprecated, but servers still ask for them.
#![allow(deprecated)]

use std::sync::Mutex;

use rmcp::model::{ClientInfo, CreateMessageRequestParams, CreateMessageResult};
#[cfg(feature = "before-2")]
use rmcp::model::{
    CreateElicitationRequestParams as ElicitRequestParams, CreateElicitationResult as ElicitResult,
};
#[cfg(not(feature = "before-2"))]
use rmcp::model::{ElicitRequestParams, ElicitResult};
use rmcp::service::RequestContext;
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde::de::DeserializeOwned;
use serde_json::{Value, from_value, json};

pub struct Application {
    takes_questions: bool,
    features: Vec<String>,
    form_answer: Mutex<Value>,
}

impl Application {
    pub fn new(connect: &Value) -> Self {
        let ops = connect["ops"].as_array();
        Self {
            takes_questions: ops.is_some_and(|ops| ops.contains(&json!("elicit"))),
            features: from_value(connect["features"].clone()).unwrap_or_default(),
            form_answer: Mutex::new(json!({"action": "decline"})),
        }
    }

    pub fn uses(&self, feature: &str) -> bool {
        self.features.iter().any(|asked| asked == feature)
    }

    pub fn form_answer(&self) -> Value {
        self.form_answer.lock().unwrap().clone()
    }

    pub fn answer_forms_with(&self, answer: &Value) {
        *self.form_answer.lock().unwrap() = answer.clone();
    }

    fn reply<T: DeserializeOwned>(reply: Value) -> Result<T, ErrorData> {
        from_value(reply).map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }
}

/// One that takes no questions leaves them to `()`, the default handler of the SDK.
impl ClientHandler for Application {
    fn get_info(&self) -> ClientInfo {
        let mut offered = json!({});
        if self.takes_questions {
            offered = json!({"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}});
        }
        if self.uses("tasks") {
            offered["extensions"] = json!({"io.modelcontextprotocol/tasks": {}});
        }
        let mut info = ClientInfo::default();
        info.capabilities = from_value(offered).unwrap_or_default();
        info
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        if !self.takes_questions {
            return ().create_elicitation(request, context).await;
        }
        Self::reply(self.form_answer())
    }

    async fn create_message(
        &self,
        request: CreateMessageRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<CreateMessageResult, ErrorData> {
        if !self.takes_questions {
            return ().create_message(request, context).await;
        }
        let content = json!({"type": "text", "text": "Yes."});
        Self::reply(json!({"role": "assistant", "content": content, "model": "scripted"}))
    }
}
