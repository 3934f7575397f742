//! NVRTC, NVIDIA's compiler as a library. Only a user's reduction loads it.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::OnceLock;

use argreduce_core::{Error, Result};
use libloading::Library;

/// The major versions of NVRTC that can compile the kernels, newest first.
const MAJOR_VERSIONS: [i32; 2] = [13, 12];

type Program = *mut c_void;

pub(crate) struct Nvrtc(Library);

/// A compiled program.
pub(crate) struct Compiled {
    /// It ends with a NUL.
    pub(crate) ptx: Vec<u8>,
    /// It is empty unless the options named a real architecture.
    pub(crate) machine_code: Vec<u8>,
}

impl Nvrtc {
    /// The newest that a driver for this major version of CUDA can run the code of. A failure is not remembered.
    pub(crate) fn load(driver: i32) -> Result<&'static Self> {
        static LOADED: OnceLock<Nvrtc> = OnceLock::new();
        if let Some(nvrtc) = LOADED.get() {
            return Ok(nvrtc);
        }
        let name = |major| {
            if cfg!(windows) { format!("nvrtc64_{major}0_0.dll") } else { format!("libnvrtc.so.{major}") }
        };
        let names: Vec<_> = MAJOR_VERSIONS.into_iter().filter(|&major| major <= driver).map(name).collect();
        // SAFETY: a library of such a name is NVIDIA's, and it is never unloaded once it is in use.
        match names.iter().find_map(|name| unsafe { Library::new(name) }.ok()) {
            Some(library) => Ok(LOADED.get_or_init(|| Self(library))),
            None => Err(Error::Unsupported(format!(
                "a reduction of your own needs NVRTC on CUDA; install the CUDA toolkit or the Python package \
                 nvidia-cuda-nvrtc-cu12, and put the folder of {} on the library path",
                names.join(" or ")
            ))),
        }
    }

    /// Whether it can make machine code for an architecture, such as the 90 of `sm_90`.
    pub(crate) fn supports(&self, architecture: i32) -> Result<bool> {
        type Query = unsafe extern "C" fn(*mut c_int) -> c_int;
        let mut count = 0;
        // SAFETY: these are the functions' signatures, and the list is as long as the first says.
        unsafe {
            self.function::<Query>("nvrtcGetNumSupportedArchs")?(&mut count);
            let mut all = vec![0; count as usize];
            self.function::<Query>("nvrtcGetSupportedArchs")?(all.as_mut_ptr());
            Ok(all.contains(&architecture))
        }
    }

    /// Compiles `source`, which may include `headers` by their names. The inner error is the compiler's log.
    pub(crate) fn compile(
        &self,
        source: &str,
        headers: &[(&str, &str)],
        options: &[String],
    ) -> Result<Result<Compiled, String>> {
        type Strings = *const *const c_char;
        type Create = unsafe extern "C" fn(
            *mut Program,
            *const c_char,
            *const c_char,
            c_int,
            Strings,
            Strings,
        ) -> c_int;
        type Compile = unsafe extern "C" fn(Program, c_int, Strings) -> c_int;
        let source = c_string(source)?;
        let names = c_strings(headers.iter().map(|&(name, _)| name))?;
        let texts = c_strings(headers.iter().map(|&(_, text)| text))?;
        let options = c_strings(options.iter().map(String::as_str))?;
        let [names_at, texts_at, options_at] = [&names, &texts, &options]
            .map(|strings| strings.iter().map(|string| string.as_ptr()).collect::<Vec<_>>());

        let mut program = std::ptr::null_mut();
        // SAFETY: these are the functions' signatures, the strings outlive the calls, and the program is used only until it is destroyed.
        unsafe {
            let (create, compile) = (
                self.function::<Create>("nvrtcCreateProgram")?,
                self.function::<Compile>("nvrtcCompileProgram")?,
            );
            let destroy =
                self.function::<unsafe extern "C" fn(*mut Program) -> c_int>("nvrtcDestroyProgram")?;
            let count = headers.len() as c_int;
            if create(
                &mut program,
                source.as_ptr(),
                c"argreduce.cu".as_ptr(),
                count,
                texts_at.as_ptr(),
                names_at.as_ptr(),
            ) != 0
            {
                return Err(Error::Device("NVRTC failed to create a program".into()));
            }
            let outcome =
                self.outcome(program, compile(program, options.len() as c_int, options_at.as_ptr()) == 0);
            destroy(&mut program);
            outcome
        }
    }

    /// # Safety
    ///
    /// The program is live, and its compile has ended.
    unsafe fn outcome(&self, program: Program, has_compiled: bool) -> Result<Result<Compiled, String>> {
        type Size = unsafe extern "C" fn(Program, *mut usize) -> c_int;
        type Get = unsafe extern "C" fn(Program, *mut u8) -> c_int;
        // SAFETY: the caller's contract. These are the functions' signatures, and the bytes are as many as the first says.
        let fetch = |what: &str| unsafe {
            let mut size = 0;
            self.function::<Size>(&format!("nvrtcGet{what}Size"))?(program, &mut size);
            let mut bytes = vec![0; size];
            if size > 0 {
                self.function::<Get>(&format!("nvrtcGet{what}"))?(program, bytes.as_mut_ptr());
            }
            Ok(bytes)
        };
        if has_compiled {
            return Ok(Ok(Compiled { ptx: fetch("PTX")?, machine_code: fetch("CUBIN")? }));
        }
        Ok(Err(CStr::from_bytes_until_nul(&fetch("ProgramLog")?)
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()))
    }

    /// # Safety
    ///
    /// `F` is the type of the function of that name.
    unsafe fn function<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: the caller's contract.
        let found = unsafe { self.0.get::<F>(name) };
        found.map(|function| *function).map_err(|_| Error::Unsupported(format!("this NVRTC has no {name}")))
    }
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::InvalidArgument("CUDA source can't contain a NUL".into()))
}

fn c_strings<'a>(texts: impl Iterator<Item = &'a str>) -> Result<Vec<CString>> {
    texts.map(c_string).collect()
}
