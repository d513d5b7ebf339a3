# Change the version to install another release.
version=VERSION
name=cairn-$version-linux-$(uname -m | sed 's/x86_64/x64/; s/aarch64/arm64/').tar.gz
: "${CAIRN_ARCHIVE:-${CAIRN_SOURCE:?set this variable to the URL of the repository that has the releases of Cairn}}"
url=${CAIRN_ARCHIVE:-${CAIRN_SOURCE%.git}/releases/download/v$version/$name}
mkdir -p ~/.cairn-bin
curl --fail --silent --show-error --location --output ~/.cairn-bin/archive "$url"
sum=$(curl --fail --silent --show-error --location "$url.sha256")
echo "${sum%% *}  $HOME/.cairn-bin/archive" | sha256sum --check --quiet
tar -xzf ~/.cairn-bin/archive -C ~/.cairn-bin --strip-components=1
