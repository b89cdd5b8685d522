#include "cli/command.hpp"
#include "skill_text.inc"

namespace warpsight::cli {
namespace {

class SkillCommand : public Command {
 public:
  Usage usage() override {
    return {"skill", "Print a SKILL.md that teaches a coding agent to use Warpsight",
            "warpsight skill > SKILL.md"};
  }

  int execute() override {
    OutputFile out = OutputFile::standard_output();
    out.write(skill_text);
    out.commit();
    return status::fine;
  }
};

}  // namespace

std::unique_ptr<Command> skill_command() { return std::make_unique<SkillCommand>(); }

}  // namespace warpsight::cli
