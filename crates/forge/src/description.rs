/// The text of a pull request.
pub struct Description {
    /// One line.
    pub title: String,
    /// Markdown.
    pub body: String,
}
