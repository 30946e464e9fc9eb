# shellcheck shell=bash
# Installs the packages of packages.sh with apt or dnf.

# The optional packages that could not be installed. Remembering them saves a try, and a password, for each command.
UNAVAILABLE=build/unavailable-packages

# VARIABLE
os_release() {
    sed -n "s/^$1=//p" /etc/os-release | tr -d '"'
}

# Prints ubuntu, debian, amazon, fedora or nothing. A derived system counts as its parent.
system() {
    case " $(os_release ID) $(os_release ID_LIKE) " in
    *" ubuntu "*) echo ubuntu ;;
    *" debian "*) echo debian ;;
    *" amzn "*) echo amazon ;;
    *" fedora "*) echo fedora ;;
    esac
}

# SYSTEM PACKAGE...: prints that system's names, one a line.
names_on() {
    local package
    for package in "${@:2}"; do
        case $1 in
        debian) echo "$package" ;;
        ubuntu) echo "${UBUNTU_NAMES[$package]-$package}" ;;
        fedora) echo "${RPM_NAMES[$package]-$package}" ;;
        amazon) echo "${AMAZON_NAMES[$package]-${RPM_NAMES[$package]-$package}}" ;;
        esac
    done | awk 'NF && !seen[$0]++'
}

# Each of these prints the names on its input that are not installed. A name may be one that another package provides.
missing_with_apt() {
    local installed name
    installed=$(dpkg-query --show --showformat='${db:Status-Status} ${Package}, ${Provides},\n' |
        grep '^installed ')
    while read -r name; do
        grep -Fq -e " $name," -e " $name (" <<<"$installed" || echo "$name"
    done
}

missing_with_dnf() {
    local name
    while read -r name; do
        rpm --quiet --query --whatprovides "$name" || echo "$name"
    done
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

install_with_apt() {
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >/dev/null
}

install_with_dnf() {
    as_root dnf install --assumeyes --quiet --setopt=install_weak_deps=False "$@" >/dev/null
}

# SYSTEM NAME...: makes those packages known to the package manager.
prepare_repositories() {
    if [[ $1 =~ debian|ubuntu ]]; then
        as_root apt-get update -qq
    elif [ "$1" = amazon ] && [[ " ${*:2} " == *" isa-l-devel "* ]]; then
        echo "ISA-L is in Amazon's add-on repository SPAL, so that is added first."
        install_with_dnf spal-release
    fi
}

# MANAGER NAME...: one package that fails does not keep out the others.
install_optional() {
    local name
    "install_with_$1" "${@:2}" 2>/dev/null && return
    for name in "${@:2}"; do
        "install_with_$1" "$name" && continue
        echo "Going on without $name. To try it again, remove $UNAVAILABLE." >&2
        mkdir -p "$(dirname "$UNAVAILABLE")"
        echo "$name" >>"$UNAVAILABLE"
    done
}

# SYSTEM MANAGER PACKAGE...
install_missing() {
    local name may_lack required=() optional=()
    may_lack=$(names_on "$1" "${OPTIONAL_PACKAGES[@]}")
    while read -r name; do
        if ! grep -Fqx -e "$name" <<<"$may_lack"; then
            required+=("$name")
        elif ! grep -Fqsx -e "$name" "$UNAVAILABLE"; then
            optional+=("$name")
        fi
    done < <(names_on "$1" "${@:3}" | "missing_with_$2")
    local missing=("${required[@]}" "${optional[@]}")
    [ ${#missing[@]} -gt 0 ] || return 0

    echo "Installing with $2: ${missing[*]}"
    if ! as_root true; then
        echo "That needs root. As root, run: $2 install ${missing[*]@Q}" >&2
        [ ${#required[@]} -eq 0 ] || { echo "docs/install.md says how to build without root." >&2 && exit 2; }
        echo "Going on without the parts that need those." >&2
        return
    fi
    prepare_repositories "$1" "${missing[@]}" || echo "Going on with the repositories as they are." >&2
    [ ${#required[@]} -eq 0 ] || "install_with_$2" "${required[@]}" || exit 2
    [ ${#optional[@]} -eq 0 ] || install_optional "$2" "${optional[@]}"
}

need() {
    [ -z "${SRDLAB_INSTALL_NOTHING:-}" ] || return 0
    case $(system) in
    debian | ubuntu) install_missing "$(system)" apt "$@" ;;
    fedora | amazon) install_missing "$(system)" dnf "$@" ;;
    *) printf '%s\n    %s\n' "This system is unknown, so nothing is installed. Have the equivalents of Debian's:" "$*" >&2 ;;
    esac
}

# FOLDER ARGUMENT...: makes an environment of conda-forge's packages there, unless there is one.
need_from_conda() {
    if [ -d "$1/bin" ]; then
        return
    fi
    if ! command -v micromamba >/dev/null; then
        echo "This needs micromamba, to install from conda-forge: ${*:2}" >&2
        exit 2
    fi
    micromamba create --quiet --yes --prefix "$(realpath -m "$1")" --override-channels --channel conda-forge "${@:2}"
}
