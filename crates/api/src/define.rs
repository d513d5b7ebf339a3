//! What follows from the definition of an operation.

/// What an operation does, as far as forwarding it and serving it need to know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It only reads what is on this machine.
    Reads,
    /// It adds a note, and does nothing the second time.
    Adds,
    /// It changes or removes something, so a repeat needs an idempotency key.
    Changes,
    /// It writes no note of its own, but needs a writer that watches or talks to the remote.
    Maintains,
}

/// What a caller's grant must allow before an operation starts. What it may see and change of the
/// notebook is judged later, path by path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    /// Any grant will do.
    Nothing,
    /// Reading somewhere.
    Read,
    /// Reading everywhere.
    ReadEverything,
    /// Proposing somewhere.
    Propose,
    /// Writing somewhere.
    Write,
    /// Writing somewhere, or proposing to.
    WriteOrPropose,
    /// Deleting somewhere, or proposing to.
    DeleteOrPropose,
    /// Reading, writing and deleting everywhere.
    Everything,
}

/// The type in which the client borrows an argument.
#[cfg(feature = "client")]
macro_rules! borrowed {
    (path $type:ty) => { &str };
    (if_match $type:ty) => { Option<&str> };
    ($place:ident $type:ty) => { &$type };
    (if_match = $value:ident) => { $value.as_deref() };
    ($place:ident = $value:ident) => { &$value };
}
#[cfg(feature = "client")]
pub(crate) use borrowed;

/// Makes the routes and the client of the operations that are served, then [`requests`] of all.
macro_rules! operations {
    (
        served {$(
            $(#[doc = $doc:literal])*
            fn $name:ident($($place:ident $argument:ident: $type:ty),*) -> $output:ty,
            $effect:ident, needs $needs:ident, $method:ident $path:literal $(as $id:ident)?
            $(, options $options:expr)?;
        )*}
        local { $($local:tt)* }
    ) => {
        /// The routes of the JSON API.
        pub fn routes<I: Incoming>() -> Vec<Route<I, Request>> {
            vec![$(Route {
                method: stringify!($method),
                path: concat!("/v1", $path),
                id: [$(stringify!($id),)? stringify!($name)][0],
                summary: concat!($($doc),*).trim(),
                effect: Effect::$effect,
                decode: |_parts| Ok(Request::$name { $($argument: _parts.$place()?),* }),
                describe: |description| {
                    $(description.$place::<$type>();)*
                    description.answer::<$output>();
                },
            }),*]
        }

        #[cfg(feature = "client")]
        impl Client {
            $(
                $(#[doc = $doc])*
                pub fn $name(
                    &self,
                    $($argument: $crate::define::borrowed!($place $type)),*
                ) -> Result<$output, Error> {
                    self.outgoing(stringify!($method), $path)$(.$place($argument))*.send()
                }
            )*

            /// Sends any request that has a route.
            pub fn call(&self, request: Request) -> Result<Reply, Error> {
                match request {
                    $(Request::$name { $($argument),* } => {
                        self.$name($($crate::define::borrowed!($place = $argument)),*).map(Reply::$name)
                    })*
                    _ => Err(cairn_error::Error::bug("the JSON API has no such route").into()),
                }
            }
        }

        $crate::define::requests! {
            $(
                $(#[doc = $doc])*
                fn $name($($argument: $type),*) -> $output, $effect, needs $needs $(, options $options)?;
            )*
            $($local)*
        }
    };
}
pub(crate) use operations;

/// Makes `Request`, `Reply` and `Operations`.
macro_rules! requests {
    ($(
        $(#[doc = $doc:literal])*
        fn $name:ident($($argument:ident: $type:ty),*) -> $output:ty,
        $effect:ident, needs $needs:ident $(, options $options:expr)?;
    )*) => {
        /// An operation with its arguments. Each variant is named after its method in [`Operations`].
        #[derive(serde::Serialize, serde::Deserialize)]
        #[expect(non_camel_case_types, missing_docs)]
        pub enum Request {
            $($name { $($argument: $type),* },)*
        }

        /// What the [`Request`] of the same name comes to.
        #[derive(serde::Serialize)]
        #[serde(untagged)]
        #[expect(non_camel_case_types, missing_docs)]
        #[allow(clippy::large_enum_variant, reason = "a reply is made once and moved rarely")]
        pub enum Reply {
            $($name($output),)*
        }

        impl Request {
            /// What it does.
            pub fn effect(&self) -> Effect {
                match self { $(Self::$name { .. } => Effect::$effect,)* }
            }

            /// What its caller needs.
            pub fn needs(&self) -> Needs {
                match self { $(Self::$name { .. } => Needs::$needs,)* }
            }

            /// The options of a write that takes them.
            #[allow(unused_variables, unreachable_code)]
            pub fn options(&mut self) -> Option<&mut WriteOptions> {
                match self {$(
                    Self::$name { $($argument),* } => { $(return Some(&mut $options);)? None }
                )*}
            }

            /// Reads its reply, as another process sent it.
            pub fn read_reply(&self, json: serde_json::Value) -> serde_json::Result<Reply> {
                match self { $(Self::$name { .. } => serde_json::from_value(json).map(Reply::$name),)* }
            }
        }

        /// A notebook to call operations on, here or elsewhere. Its methods block until they are done.
        pub trait Operations {
            /// Carries out any request.
            fn call(&self, request: Request) -> Result<Reply, Error>;

            $(
                $(#[doc = $doc])*
                fn $name(&self, $($argument: $type),*) -> Result<$output, Error> {
                    match self.call(Request::$name { $($argument),* })? {
                        Reply::$name(output) => Ok(output),
                        _ => Err(cairn_error::Error::bug("a reply is to another request").into()),
                    }
                }
            )*
        }
    };
}
pub(crate) use requests;
