//! Kernel errors as Python exceptions.

use std::cell::Cell;

use pyo3::create_exception;
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyValueError};
use pyo3::prelude::*;

use crate::error::{Error, Fault};

create_exception!(
    fastclf._core,
    UnexpectedLabelError,
    PyValueError,
    "A label outside the listed classes."
);
create_exception!(
    fastclf._core,
    NotIndicatorError,
    PyValueError,
    "A multilabel cell that is not 0 or 1."
);

thread_local! {
    /// What a signal handler raised, kept while the kernel winds down.
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
}

pub fn signal_raised() -> bool {
    let raised = Python::try_attach(|py| py.check_signals().err()).flatten();
    raised.map(|error| RAISED.set(Some(error))).is_some()
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        // An interrupt outranks whatever another thread ran into meanwhile.
        if let Some(raised) = RAISED.take() {
            return raised;
        }
        let message = error.to_string();
        match error {
            Error::Interrupted => PyKeyboardInterrupt::new_err(message),
            Error::Memory { .. } => PyMemoryError::new_err(message),
            Error::Value { fault: Fault::UnexpectedLabel { .. }, .. } => {
                UnexpectedLabelError::new_err(message)
            }
            Error::Value { fault: Fault::NotIndicator, .. } => NotIndicatorError::new_err(message),
            _ => PyValueError::new_err(message),
        }
    }
}
