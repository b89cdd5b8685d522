// Completion scripts, written from the commands' own usage. Whatever is no option completes as a
// file.
#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/command.hpp"

namespace warpsight::cli {
namespace {

constexpr const char* bash_template = R"(_warpsight() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=
  if ((COMP_CWORD == 1)); then
    words="{commands} --help --version"
  elif [[ " ${{COMP_WORDS[*]:0:COMP_CWORD}} " == *" -- "* ]]; then
    return
  else
    case "${{COMP_WORDS[1]}} ${{COMP_WORDS[COMP_CWORD - 1]}}" in
{choices}    esac
    [[ -n $words || $word != -* ]] || case ${{COMP_WORDS[1]}} in
{options}    esac
  fi
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _warpsight warpsight
)";

std::string bash_completion(const std::vector<Usage>& usages) {
  std::vector<std::string> commands;
  std::string choices;
  std::string options;
  for (const Usage& usage : usages) {
    commands.push_back(usage.name);
    std::vector<std::string> names{"--help"};
    for (const Option& option : usage.options) {
      const bool named = option.names.starts_with('-');
      const std::string name(split(option.names, ',').back());
      if (named) names.push_back(name);
      if (option.choices.empty()) continue;
      choices += fmt::format("      \"{} {}\") words=\"{}\" ;;\n", usage.name,
                             named ? name : usage.name, join(option.choices, " "));
    }
    options += fmt::format("      {}) words=\"{}\" ;;\n", usage.name, join(names, " "));
  }
  return fmt::format(fmt::runtime(bash_template), fmt::arg("commands", join(commands, " ")),
                     fmt::arg("choices", choices), fmt::arg("options", options));
}

std::string fish_quoted(std::string_view text) {
  std::string quoted = "'";
  for (const char letter : text) quoted += letter == '\'' ? "\\'" : std::string(1, letter);
  return quoted + "'";
}

std::string fish_completion(const std::vector<Usage>& usages) {
  std::string script;
  for (const Usage& usage : usages) {
    script += fmt::format("complete -c warpsight -f -n __fish_use_subcommand -a {} -d {}\n",
                          usage.name, fish_quoted(usage.summary));
    for (const Option& option : usage.options) {
      const bool named = option.names.starts_with('-');
      if (!named && option.choices.empty()) continue;
      script += fmt::format("complete -c warpsight -n '__fish_seen_subcommand_from {}' -d {}",
                            usage.name, fish_quoted(option.help));
      if (named) script += fmt::format(" -l {}", split(option.names, ',').back().substr(2));
      if (named && !std::holds_alternative<bool*>(option.target)) script += " -r";
      script +=
          option.choices.empty() ? "\n" : fmt::format(" -f -a '{}'\n", join(option.choices, " "));
    }
  }
  return script;
}

class CompletionCommand : public Command {
 public:
  Usage usage() override {
    return {"completion",
            "Print a script that makes a shell complete commands and options",
            "source <(warpsight completion bash)",
            {{"SHELL", &shell_, "", "Which shell", {"bash", "zsh", "fish"}, true}}};
  }

  int execute() override {
    const auto commands = all_commands();
    std::vector<Usage> usages;
    usages.reserve(commands.size());
    for (const auto& command : commands) usages.push_back(command->usage());
    OutputFile out = OutputFile::standard_output();
    if (shell_ == "zsh") out.write("autoload -U +X bashcompinit && bashcompinit\n");
    out.write(shell_ == "fish" ? fish_completion(usages) : bash_completion(usages));
    out.commit();
    return status::fine;
  }

 private:
  std::string shell_;
};

}  // namespace

std::unique_ptr<Command> completion_command() { return std::make_unique<CompletionCommand>(); }

}  // namespace warpsight::cli
