//! What is known of a job once it has ended.

/// How a job went.
#[derive(Debug, Clone)]
pub struct Summary(pub(crate) exec::Report);

impl Summary {
    /// What the job's user should know, such as a title or how many rows were left out.
    pub fn notices(&self) -> &[String] {
        &self.0.notices
    }

    /// Lines that tell the dialect, each device's share of the work and each phase's time. They
    /// are for people, and their words may change.
    pub fn account(&self) -> Vec<String> {
        self.0.account()
    }
}
