//! Warpmill's development tasks, run as `cargo xtask TASK`.

mod bundle;
mod chart;
mod dist;
mod kernels;
mod python;
mod reference;
mod shell;
mod trial;

use std::ffi::OsString;
use std::io::{self, Write};

use anyhow::{Result, ensure};
use clap::Parser;

use shell::{cargo, root, run};

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Run every test, on the CPU, the emulator, and the GPU if there is one
    Test {
        /// Passed on to `cargo test`. With any, Python's tests are left out
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Build the Python package, and run only its tests
    Pytest {
        /// Passed on to pytest
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Build the Python wheel, and try it outside the checkout
    Wheel {
        /// Also try `pip install git+file://…` on the last commit
        #[arg(long)]
        from_git: bool,
    },
    /// Compile the kernels to PTX, and their layouts to Rust
    Kernels {
        /// Change nothing, and fail if a committed file is out of date
        #[arg(long)]
        check: bool,
    },
    /// Assemble the PTX to machine code for each common GPU, where it has changed
    Cubins {
        /// Change nothing, and fail if machine code is not that of the PTX that it names
        #[arg(long)]
        check: bool,
    },
    /// Write docs/commands.md from the program's help
    Reference {
        /// Change nothing, and fail if it is out of date
        #[arg(long)]
        check: bool,
    },
    /// Draw docs/speed.svg from the README's figures
    Chart {
        /// Change nothing, and fail if it is out of date
        #[arg(long)]
        check: bool,
    },
    /// Try each parser on random input
    Fuzz {
        /// For how long each runs
        #[arg(default_value_t = 600)]
        seconds: u64,
    },
    /// Make the release archive, and try it outside the checkout
    Dist {
        /// Also try `cargo install` from the last commit and from the packaged crates
        #[arg(long)]
        installs: bool,
    },
    /// Check formatting, lints and types
    Lint,
    /// Pack the tests, the binary and the benchmarks for a GPU machine without Rust
    Bundle,
    /// Make the workloads, and time Warpmill beside its peers
    #[command(disable_help_flag = true)]
    Bench {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Test { arguments } if arguments.is_empty() => test_everything(),
        Task::Test { arguments } => test_rust(&arguments),
        Task::Pytest { arguments } => run(python::pytest()?.args(arguments)),
        Task::Wheel { from_git } => python::wheel(from_git),
        Task::Kernels { check } => kernels::generate(check),
        Task::Cubins { check } => kernels::cubins::generate(check),
        Task::Reference { check } => reference::write(check),
        Task::Chart { check } => chart::write(check),
        Task::Fuzz { seconds } => run(cargo("test --workspace --locked fuzz_")
            .env("WARPMILL_FUZZ_SECONDS", seconds.to_string())),
        Task::Dist { installs } => dist::make(installs),
        Task::Lint => lint(),
        Task::Bundle => bundle::make(),
        Task::Bench { arguments } => {
            run(&mut cargo("build --release --locked -p warpmill -p warpmill-bench"))?;
            let program = shell::target().join("release/warpmill-bench");
            run(std::process::Command::new(program).args(arguments))
        }
    }
}

fn test_everything() -> Result<()> {
    // Installing waits for the network and the disk, so it goes on beside the build.
    let installing = std::thread::spawn(python::interpreter);
    python::build()?;
    installing.join().expect("installing does not panic")?;

    // pytest keeps only one core busy, so it runs beside the Rust tests. Its report follows theirs.
    let mut pytest = python::pytest()?;
    let testing = std::thread::spawn(move || pytest.output());
    let rust_outcome = test_rust(&[]);
    let report = testing.join().expect("waiting does not panic")?;
    io::stdout().write_all(&report.stdout)?;
    io::stderr().write_all(&report.stderr)?;
    ensure!(report.status.success(), "pytest ended with {}", report.status);
    rust_outcome
}

fn test_rust(arguments: &[OsString]) -> Result<()> {
    // Many tests wait for threads or processes, so one for each core would leave cores idle.
    let threads = 2 * std::thread::available_parallelism()?.get();
    let mut tests = cargo("test --workspace --locked");
    run(tests.args(arguments).env("RUST_TEST_THREADS", threads.to_string()))
}

fn lint() -> Result<()> {
    run(&mut cargo("fmt --all --check"))?;
    run(&mut cargo("clippy --workspace --all-targets --locked -- --deny warnings"))?;
    run(&mut cargo("clippy -p warpmill --no-default-features --locked -- --deny warnings"))?;
    run(cargo("doc --workspace --no-deps --locked").env("RUSTDOCFLAGS", "--deny warnings"))?;

    let tools = shell::python_packages(
        "linters",
        &["clang-format==23.1.5", "mypy==2.5.0", "ruff==0.17.8"],
    )?;
    let tool = |line: &str| {
        let mut words = line.split(' ');
        let mut command = std::process::Command::new(tools.join("bin").join(words.next()?));
        command.args(words).env("PYTHONPATH", &tools).current_dir(root());
        Some(command)
    };
    let mut sources = shell::files_in(&root().join("crates/emulator/include"))?;
    for folder in kernels::folders()? {
        sources.extend(shell::files_in(&folder)?);
    }
    sources.push(root().join("crates/warpmill/tests/all/mock_driver.cpp"));
    sources.retain(|path| {
        path.extension().is_some_and(|extension| extension != "zst" && extension != "cubins")
    });
    run(tool("clang-format --dry-run --Werror").expect("a command").args(sources))?;
    for line in [
        "ruff format --check bench crates/python",
        "ruff check bench crates/python",
        "mypy --strict --ignore-missing-imports bench",
    ] {
        run(&mut tool(line).expect("a command"))?;
    }
    let mut mypy =
        tool("mypy --strict --ignore-missing-imports crates/python/python").expect("a command");
    run(mypy.arg("--python-executable").arg(python::interpreter()?))
}
