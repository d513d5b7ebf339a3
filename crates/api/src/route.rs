//! An operation as a route of the JSON API: how a server reads it, and how OpenAPI describes it.

use serde::de::DeserializeOwned;
use utoipa::openapi::path::{Operation, ParameterBuilder, ParameterIn};
use utoipa::openapi::request_body::RequestBodyBuilder;
use utoipa::openapi::schema::{ObjectBuilder, OneOfBuilder, SchemaType, Type};
use utoipa::openapi::{Content, Ref, RefOr, Required, ResponseBuilder, Schema};
use utoipa::{IntoParams, PartialSchema, ToSchema};

use crate::{Effect, Error, ErrorBody};

/// One route, for a server that turns requests into `I`, and `I` into `R`.
pub struct Route<I, R> {
    /// Such as `GET`.
    pub method: &'static str,
    /// Such as `/v1/notes/{ref}`.
    pub path: &'static str,
    /// Makes the operation's request out of the parts of an HTTP request.
    pub decode: fn(&I) -> Result<R, Error>,
    pub(crate) id: &'static str,
    pub(crate) summary: &'static str,
    pub(crate) effect: Effect,
    pub(crate) describe: fn(&mut Description),
}

/// The parts of an HTTP request.
pub trait Incoming {
    /// The route's one variable segment, decoded.
    fn path(&self) -> Result<String, Error>;
    /// The query string.
    fn query<T: DeserializeOwned>(&self) -> Result<T, Error>;
    /// The JSON body.
    fn body<T: DeserializeOwned>(&self) -> Result<T, Error>;
    /// The JSON body, of a route that can do without one.
    fn optional_body<T: DeserializeOwned>(&self) -> Result<T, Error> {
        self.body()
    }
    /// The header `If-Match`.
    fn if_match(&self) -> Result<Option<String>, Error>;
}

/// What OpenAPI says of one route.
pub struct Description {
    /// The route's own entry.
    pub operation: Operation,
    /// The types that it names.
    pub schemas: Vec<(String, RefOr<Schema>)>,
    path: &'static str,
    effect: Effect,
}

impl<I, R> Route<I, R> {
    /// Its part of the OpenAPI document.
    pub fn description(&self) -> Description {
        let mut operation = Operation::default();
        operation.operation_id = Some(self.id.into());
        operation.summary = Some(self.summary.into());
        let (path, effect) = (self.path, self.effect);
        let mut description = Description { operation, schemas: Vec::new(), path, effect };
        (self.describe)(&mut description);
        description.respond::<ErrorBody>("default", "An error.");
        description
    }
}

impl Description {
    pub(crate) fn path<T: PartialSchema>(&mut self) {
        let name = self.path.split(['{', '}']).nth(1).unwrap_or_default();
        self.parameter(name, ParameterIn::Path, Required::True, T::schema());
    }

    /// Adds the header `If-Match`.
    pub fn if_match<T>(&mut self) {
        let schema =
            ObjectBuilder::new().schema_type(SchemaType::from_iter([Type::String, Type::Null]));
        self.parameter("If-Match", ParameterIn::Header, Required::False, schema.into());
    }

    pub(crate) fn query<T: IntoParams>(&mut self) {
        let parameters = T::into_params(|| None).into_iter().map(Into::into);
        self.operation.parameters.get_or_insert_default().extend(parameters);
    }

    pub(crate) fn body<T: ToSchema>(&mut self) {
        let body = RequestBodyBuilder::new()
            .content("application/json", Content::new(Some(self.reference::<T>())));
        self.operation.request_body = Some(body.required(Some(Required::True)).build().into());
    }

    pub(crate) fn optional_body<T: ToSchema>(&mut self) {
        let null = ObjectBuilder::new().schema_type(Type::Null);
        let schema = OneOfBuilder::new().item(self.reference::<T>()).item(null);
        let body =
            RequestBodyBuilder::new().content("application/json", Content::new(Some(schema)));
        self.operation.request_body = Some(body.build().into());
    }

    pub(crate) fn answer<T: ToSchema>(&mut self) {
        if self.effect == Effect::Adds {
            self.respond::<T>("201", "The note is durable.");
            self.respond::<T>("200", "An equal note exists.");
        } else {
            let schema = serde_json::json!(T::schema());
            self.respond::<T>("200", schema["description"].as_str().unwrap_or("It is done."));
        }
    }

    fn parameter(
        &mut self,
        name: &str,
        place: ParameterIn,
        required: Required,
        schema: RefOr<Schema>,
    ) {
        let parameter = ParameterBuilder::new().name(name).parameter_in(place).required(required);
        let parameter = parameter.schema(Some(schema)).build();
        self.operation.parameters.get_or_insert_default().push(parameter.into());
    }

    fn respond<T: ToSchema>(&mut self, status: &str, meaning: &str) {
        let response = ResponseBuilder::new().description(meaning);
        let response =
            response.content("application/json", Content::new(Some(self.reference::<T>())));
        self.operation.responses.responses.insert(status.into(), response.into());
    }

    fn reference<T: ToSchema>(&mut self) -> Ref {
        self.schemas.push((T::name().into(), T::schema()));
        T::schemas(&mut self.schemas);
        Ref::from_schema_name(T::name())
    }
}
